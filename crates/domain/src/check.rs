//! Checks on input that name the field at fault.

use std::ops::RangeInclusive;

use crate::problem::{Problem, Result};

const MAX_OUTSIDE_ID_BYTES: usize = 255;

pub fn that(holds: bool, field: &str, rule: &str) -> Result<()> {
    holds.ok_or_else(|| Problem::invalid(field, rule))
}

pub fn number(field: &str, value: i64, range: RangeInclusive<i64>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Problem::invalid(field, format!("must be a whole number from {} to {}", range.start(), range.end())))
}

/// One line of text for people to read.
pub fn label(field: &str, text: &str, max_chars: usize) -> Result<()> {
    that(!text.trim().is_empty(), field, "must not be blank")?;
    length(field, text, max_chars)?;
    one_line(field, text)
}

pub fn length(field: &str, text: &str, max_chars: usize) -> Result<()> {
    that(text.chars().count() <= max_chars, field, &format!("must be at most {max_chars} characters long"))
}

pub fn one_line(field: &str, text: &str) -> Result<()> {
    that(!text.contains(char::is_control), field, "must not hold tabs, line breaks or other control characters")
}

/// A buyer, a key or a payment id.
pub fn outside_id(field: &str, id: &str) -> Result<()> {
    that((1..=MAX_OUTSIDE_ID_BYTES).contains(&id.len()), field, "must be 1 to 255 bytes long")
}
