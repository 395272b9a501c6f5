//! The ledger: MySQL has the last word on every unit. It knows nothing of Redis.

pub mod alerts;
mod change;
pub mod claims;
mod editing;
pub mod events;
mod holds;
pub mod line;
pub mod migrations;
pub mod orders;
mod pool;
pub mod refunds;
pub mod sales;
pub mod tallies;

pub use change::{Change, Committed};
pub use holds::{Action, Settlement};
pub use pool::{Db, Pool, session, session_on_any_schema};

use crate::{problem::Result, value::Value};

/// MySQL's clock. Unlike `NOW`, it is read after any wait for a lock.
const NOW_MS: &str = "CAST(UNIX_TIMESTAMP(SYSDATE(3)) * 1000 AS SIGNED)";

// Every statement is prepared, which for hundreds of rows costs more than running it. Lists therefore come in a few
// sizes only, so that a connection finds the statement already prepared.

/// `(?,?,?,?)` for `IN`, with its values. The last is repeated up to a power of two.
fn list(values: impl IntoIterator<Item: Into<Value>>) -> (String, Vec<Value>) {
    let mut values: Vec<Value> = values.into_iter().map(Into::into).collect();
    values.resize(values.len().next_power_of_two(), values.last().cloned().unwrap_or(Value::Null));
    (marks(values.len()), values)
}

/// Runs `start VALUES (..), (..) ending` until all rows are in.
async fn insert(db: &Db, start: &str, mut rows: Vec<Vec<Value>>, ending: &str) -> Result<()> {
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
