//! Keeps text as text when a spreadsheet opens a CSV file.

use std::borrow::Cow;

/// Excel shows longer whole numbers in scientific notation, and rounds them beyond 15 digits.
const MAX_PLAIN_DIGITS: usize = 11;

/// Puts an apostrophe before what would be run as a formula, or altered as a number or a date.
///
/// Text that starts with an apostrophe gets one too, so removing the first always gives the original.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    let start = text.trim_start();
    let is_formula = text.starts_with(|first: char| first.is_control() || first == '\'')
        || start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_plain_number = text.len() <= MAX_PLAIN_DIGITS
        && (text == "0" || !text.starts_with('0'))
        && text.bytes().all(|byte| byte.is_ascii_digit());
    let looks_numeric = start.starts_with(|first: char| first.is_ascii_digit() || ".($".contains(first))
        && start.chars().all(|letter| letter.is_ascii_digit() || " .,/-+:%eE()$".contains(letter));
    if is_formula || (looks_numeric && !is_plain_number) { format!("'{text}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_a_spreadsheet_would_alter_is_marked() {
        for text in ["=1+1", " @SUM(A1)", "\t=1", "+8613800138000", "007", "123456789012345678", "12e45", "1-2"] {
            assert_eq!(text_cell(text), format!("'{text}"));
        }
        for text in ["", "42", "张伟", "a=1", "buyer-7", "3f2a"] {
            assert_eq!(text_cell(text), text);
        }
    }

    proptest! {
        #[test]
        fn no_cell_is_a_formula_and_none_loses_its_text(text in "[ '=+@\t0-9a-]{0,6}") {
            let cell = text_cell(&text);
            prop_assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']));
            prop_assert_eq!(cell.strip_prefix('\'').unwrap_or(&cell), &text);
        }
    }
}
