//! The ledger: MySQL has the last word on every unit. It knows nothing of Redis.

pub mod alerts;
mod change;
pub mod claims;
mod editing;
pub mod events;
mod holds;
pub mod migrations;
pub mod orders;
mod pool;
pub mod refunds;
pub mod sales;
pub mod tallies;

pub use change::{Change, Committed};
pub use holds::{Action, Settlement};
pub use pool::{Db, Pool, session, session_on_any_schema};

/// MySQL's clock. Unlike `NOW`, it is read after any wait for a lock.
const NOW_MS: &str = "CAST(UNIX_TIMESTAMP(SYSDATE(3)) * 1000 AS SIGNED)";

/// `?,?,?`
fn marks(count: usize) -> String {
    vec!["?"; count].join(",")
}

/// `(?,?),(?,?)`
fn rows_of_marks(rows: usize, columns: usize) -> String {
    vec![format!("({})", marks(columns)); rows].join(",")
}
