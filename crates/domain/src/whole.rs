//! Whole numbers as programs write them: 59900, 59900.0 or 5.99e4.

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Number, Value};

/// Beyond this a float may not be the number that was written.
const MAX_EXACT: f64 = (1_i64 << 53) as f64;

pub fn of(number: &Number) -> Option<Number> {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else { return Some(number.clone()) };
    (float.fract() == 0.0 && float.abs() < MAX_EXACT).then(|| (float as i64).into())
}

/// For `deserialize_with`, on an integer or an optional one.
pub fn read<'a, D: Deserializer<'a>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let value = match Value::deserialize(deserializer)? {
        Value::Number(number) => of(&number).map(Value::Number),
        other => Some(other),
    };
    value.and_then(|value| T::deserialize(value).ok()).ok_or_else(|| D::Error::custom("must be a whole number"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn number(json: &str) -> Option<i64> {
        read(&mut serde_json::Deserializer::from_str(json)).ok()
    }

    #[test]
    fn what_is_not_surely_one_whole_number_is_refused() {
        for json in ["2.5", "\"1\"", "null", "true", "9007199254740993.0", "1e30", "18446744073709551615"] {
            assert_eq!(number(json), None, "{json}");
        }
    }

    proptest! {
        #[test]
        fn every_spelling_gives_the_same_number(whole in -9_000_000_000_000_000..9_000_000_000_000_000_i64) {
            for json in [format!("{whole}"), format!("{whole}.0"), format!("{whole}.00"), format!("{:e}", whole as f64)] {
                prop_assert_eq!(number(&json), Some(whole));
            }
        }
    }
}
