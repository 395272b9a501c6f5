//! Builds statements for many rows.
//!
//! Every statement is prepared, which for hundreds of rows costs more than running it. Lists therefore come in a few
//! sizes only, so that a connection finds the statement already prepared.

use domain::problem::Result;
use host::value::Value;

use crate::session::Session;

/// `(?,?,?,?)` for `IN`, with its values. The last is repeated up to a power of two.
pub fn list(values: impl IntoIterator<Item: Into<Value>>) -> (String, Vec<Value>) {
    let mut values: Vec<Value> = values.into_iter().map(Into::into).collect();
    values.resize(values.len().next_power_of_two(), values.last().cloned().unwrap_or(Value::Null));
    (marks(values.len()), values)
}

/// Runs `start VALUES (..), (..) ending` until all rows are in.
pub async fn insert(db: &Session, start: &str, mut rows: Vec<Vec<Value>>, ending: &str) -> Result<()> {
    while let Some(columns) = rows.first().map(Vec::len) {
        let count = 1 << rows.len().ilog2();
        let statement = format!("INSERT INTO {start} VALUES {} {ending}", vec![marks(columns); count].join(","));
        db.execute(&statement, rows.drain(..count).flatten().collect()).await?;
    }
    Ok(())
}

fn marks(count: usize) -> String {
    format!("({}?)", "?,".repeat(count - 1))
}
