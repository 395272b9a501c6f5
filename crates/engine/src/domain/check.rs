//! Checks on input that name the field at fault.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use crate::problem::{Code, Problem, Result};

const MAX_OUTSIDE_ID_BYTES: usize = 255;

pub fn that(holds: bool, field: &str, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Problem::invalid(field, rule)) }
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

pub fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    // Editors on Windows save a byte-order mark.
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    if !body.starts_with(b"{") {
        return Err(Code::Malformed.because("The body must be a JSON object in UTF-8."));
    }
    let malformed = |error: &serde_json::Error| Code::Malformed.because(format!("The body is not JSON: {error}."));
    let mut reader = serde_json::Deserializer::from_slice(body);
    let value = serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| if error.inner().is_data() { field_problem(&error) } else { malformed(error.inner()) })?;
    reader.end().map_err(|error| malformed(&error))?;
    Ok(value)
}

pub fn query<T: DeserializeOwned>(query: &str) -> Result<T> {
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(|error| field_problem(&error))
}

fn field_problem(error: &serde_path_to_error::Error<impl ToString>) -> Problem {
    let message = error.inner().to_string();
    let rule = message.rsplit_once(" at line ").map_or(message.as_str(), |(rule, _)| rule);
    // Serde reports these two at the object that holds the field.
    let inner = ["missing field `", "duplicate field `"].iter().find_map(|start| rule.strip_prefix(start));
    let outer =
        error.path().iter().any(|segment| !matches!(segment, Segment::Unknown)).then(|| error.path().to_string());
    let field: Vec<&str> = outer.as_deref().into_iter().chain(inner.map(|name| name.trim_end_matches('`'))).collect();
    Problem::invalid(field.join("."), rule.replace("expected i64", "expected a whole number"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Basket {
        count: i64,
        #[serde(default)]
        inner: Vec<Basket>,
    }

    fn refusal(body: &str) -> (Code, Option<String>) {
        let problem = json::<Basket>(body.as_bytes()).unwrap_err();
        (problem.code, problem.facts.field)
    }

    #[test]
    fn the_field_at_fault_is_named() {
        for (body, field) in [
            (r#"{}"#, "count"),
            (r#"{"count": "1"}"#, "count"),
            (r#"{"count": 1, "count": 2}"#, "count"),
            (r#"{"count": 1, "colour": 1}"#, "colour"),
            (r#"{"count": 1, "inner": [{"count": 1}, {}]}"#, "inner[1].count"),
        ] {
            assert_eq!(refusal(body), (Code::Invalid, Some(field.into())), "{body}");
        }
    }

    #[test]
    fn what_is_not_one_object_is_malformed() {
        for body in ["", "[1]", "null", "{", r#"{"count": 1} {}"#, r#"{"count": 1,}"#] {
            assert_eq!(refusal(body), (Code::Malformed, None), "{body}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        assert_eq!(json::<Basket>("\u{feff}{\r\n\"count\": 1\r\n}\r\n".as_bytes()).unwrap().count, 1);
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]
        #[test]
        fn a_cut_body_is_malformed(count: i64, cut in 0.0..1.0) {
            let body = format!(r#"{{"count": {count}, "inner": [{{"count": 1}}]}}"#);
            prop_assert_eq!(refusal(&body[..(body.len() as f64 * cut) as usize]).0, Code::Malformed);
        }
    }
}
