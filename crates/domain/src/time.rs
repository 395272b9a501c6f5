//! Instants: milliseconds since 1970 inside, RFC 3339 outside.

use std::{fmt, ops::RangeInclusive};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub const SECOND_MS: i64 = 1000;
pub const DAY_MS: i64 = 86_400 * SECOND_MS;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Time(pub i64);

impl Time {
    /// From 1970 to the last days of 9999.
    pub const RANGE_MS: RangeInclusive<i64> = 0..=253_402_000_000_000;
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX).fmt(formatter)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let instant = String::deserialize(deserializer)?.trim().parse().ok().map(Timestamp::as_millisecond);
        instant.filter(|ms| Self::RANGE_MS.contains(ms)).map(Self).ok_or_else(|| {
            de::Error::custom("must be a time since 1970 with its offset, such as 2027-06-18T20:00:00+08:00")
        })
    }
}

impl schemars::JsonSchema for Time {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in ["2027-06-18T20:00:00+08:00", "2027-06-18T12:00:00Z", "2027-06-18 12:00:00.000z "] {
            assert_eq!(from_value::<Time>(json!(text)).unwrap(), Time(1_813_320_000_000), "{text}");
        }
    }

    #[test]
    fn a_time_without_an_offset_or_a_date_is_refused() {
        for text in ["2027-06-18T20:00:00", "2027-06-18", "2027-02-30T00:00:00Z", "1969-01-01T00:00:00Z", ""] {
            assert!(from_value::<Time>(json!(text)).is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn a_written_time_reads_back(ms in Time::RANGE_MS) {
            prop_assert_eq!(from_value::<Time>(json!(Time(ms))).unwrap(), Time(ms));
        }
    }
}
