//! Reads bodies and queries, and names the field at fault. A field that is not known is a fault.

use domain::problem::{Code, Problem, Result};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_ignored::Path;
use serde_path_to_error::{Error, Segment};

#[derive(Deserialize)]
pub struct NoFields {}

/// The `read_only` fields are passed over. An index in their names is left out, as in `items[].sold`.
pub fn json<T: DeserializeOwned>(body: &[u8], read_only: &[&str]) -> Result<T> {
    // Editors on Windows save a byte-order mark.
    let body = body.trim_prefix("\u{feff}".as_bytes()).trim_ascii();
    if !body.starts_with(b"{") {
        return Err(Code::Malformed.because("The body must be a JSON object in UTF-8."));
    }
    let malformed = |error: &serde_json::Error| Code::Malformed.because(format!("The body is not JSON: {error}."));
    let mut reader = serde_json::Deserializer::from_slice(body);
    let value = strictly(&mut reader, read_only, |error| {
        if error.inner().is_data() { wrong_field(error) } else { malformed(error.inner()) }
    })?;
    reader.end().map_err(|error| malformed(&error))?;
    Ok(value)
}

pub fn query<T: DeserializeOwned>(query: &str) -> Result<T> {
    strictly(serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes())), &[], wrong_field)
}

/// The types themselves pass over unknown fields, so that what is stored opens in any release.
fn strictly<'a, T: DeserializeOwned, Reader: Deserializer<'a>>(
    reader: Reader,
    read_only: &[&str],
    explain: impl FnOnce(&Error<Reader::Error>) -> Problem,
) -> Result<T> {
    let mut unknown = None;
    let mut note = |path: Path| {
        if unknown.is_none() && !read_only.contains(&name(&path, false).as_str()) {
            unknown = Some(name(&path, true));
        }
    };
    let value = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(reader, &mut note));
    match unknown {
        Some(field) => Err(Problem::invalid(field, "is an unknown field. /api/openapi.json lists the known ones")),
        None => value.map_err(|error| explain(&error)),
    }
}

fn name(path: &Path, with_indexes: bool) -> String {
    match path {
        Path::Root => String::new(),
        Path::Map { parent: Path::Root, key } => key.clone(),
        Path::Map { parent, key } => format!("{}.{key}", name(parent, with_indexes)),
        Path::Seq { parent, .. } if !with_indexes => format!("{}[]", name(parent, false)),
        Path::Seq { parent, index } => format!("{}[{index}]", name(parent, with_indexes)),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => {
            name(parent, with_indexes)
        }
    }
}

fn wrong_field(error: &Error<impl ToString>) -> Problem {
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

    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    struct Basket {
        count: i64,
        #[serde(default)]
        inner: Vec<Basket>,
    }

    fn refusal(body: &str) -> (Code, Option<String>) {
        let problem = json::<Basket>(body.as_bytes(), &[]).unwrap_err();
        (problem.code, problem.facts.field)
    }

    #[test]
    fn the_field_at_fault_is_named() {
        for (body, field) in [
            (r#"{}"#, "count"),
            (r#"{"count": "1"}"#, "count"),
            (r#"{"count": 1, "count": 2}"#, "count"),
            (r#"{"count": 1, "colour": 1}"#, "colour"),
            (r#"{"cuont": 1}"#, "cuont"),
            (r#"{"count": 1, "inner": [{"count": 1, "colour": null}]}"#, "inner[0].colour"),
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
        assert_eq!(json::<Basket>("\u{feff}{\r\n\"count\": 1\r\n}\r\n".as_bytes(), &[]).unwrap().count, 1);
    }

    proptest! {
        #[test]
        fn a_cut_body_is_malformed(count: i64, cut in 0.0..1.0) {
            let body = format!(r#"{{"count": {count}, "inner": [{{"count": 1}}]}}"#);
            prop_assert_eq!(refusal(&body[..(body.len() as f64 * cut) as usize]).0, Code::Malformed);
        }
    }
}
