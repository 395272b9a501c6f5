//! Lists, a page at a time.

use domain::{
    check,
    problem::{Problem, Result},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_LIMIT: i64 = 100;
const MAX_LIMIT: i64 = 1000;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub data: Vec<T>,
    /// Send it as `after` for the next page.
    pub next: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct PageQuery {
    pub after: Option<String>,
    pub limit: Option<i64>,
}

impl<T> Page<T> {
    /// `rows` were read with a limit one higher, which tells whether more follow.
    pub fn of(mut rows: Vec<T>, limit: i64, cursor: impl Fn(&T) -> String) -> Self {
        let has_more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        Self { next: rows.last().filter(|_| has_more).map(cursor), data: rows }
    }

    pub fn map<View>(self, view: impl FnMut(T) -> View) -> Page<View> {
        Page { data: self.data.into_iter().map(view).collect(), next: self.next }
    }
}

pub fn limit(asked: Option<i64>) -> Result<i64> {
    let limit = asked.unwrap_or(DEFAULT_LIMIT);
    check::number("limit", limit, 1..=MAX_LIMIT).map(|()| limit)
}

pub fn cursor(after: Option<&str>, fits: fn(&str) -> bool) -> Result<&str> {
    Some(after.unwrap_or_default()).filter(|after| after.is_empty() || fits(after)).ok_or_else(wrong_cursor)
}

pub fn numeric_cursor(after: Option<&str>) -> Result<Option<i64>> {
    after.filter(|after| !after.is_empty()).map(|after| after.parse().map_err(|_| wrong_cursor())).transpose()
}

fn wrong_cursor() -> Problem {
    Problem::invalid("after", "must be the `next` of an earlier page")
}
