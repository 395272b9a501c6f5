//! The rows of those who have joined a line.

use domain::{line::Entrant, problem::Result};
use host::{
    value::{Fields, Value},
    values,
};

use crate::{session::Session, sql};

/// A turn keeps its units this much longer, so that a purchase at its last moment is counted before they pass on.
pub(crate) const TURN_SLACK_MS: i64 = 250;

pub async fn changed_after(db: &Session, sale: &str, version: i64, limit: i64) -> Result<Vec<Entrant>> {
    select(db, sale, "by_version", &format!("version > ? ORDER BY version LIMIT {limit}"), values![version]).await
}

pub(crate) async fn with_buyers(
    db: &Session,
    sale: &str,
    buyers: impl Iterator<Item = &String>,
) -> Result<Vec<Entrant>> {
    let (marks, buyers) = sql::list(buyers);
    select(db, sale, "by_buyer", &format!("buyer IN {marks}"), buyers).await
}

pub(crate) async fn with_numbers(db: &Session, sale: &str, numbers: impl Iterator<Item = i64>) -> Result<Vec<Entrant>> {
    let (marks, numbers) = sql::list(numbers);
    select(db, sale, "PRIMARY", &format!("number IN {marks}"), numbers).await
}

/// Those who have not bought, and whose turns end after `from_ms` and no later than `to_ms`.
pub(crate) async fn with_turns_ending(
    db: &Session,
    sale: &str,
    from_ms: i64,
    to_ms: i64,
    limit: i64,
) -> Result<Vec<Entrant>> {
    let condition = format!("live_until_ms > ? AND live_until_ms <= ? LIMIT {limit}");
    select(db, sale, "by_turn", &condition, values![from_ms + TURN_SLACK_MS, to_ms + TURN_SLACK_MS]).await
}

/// How many turns keep units at `now_ms`.
pub(crate) async fn live_turns(db: &Session, sale: &str, now_ms: i64) -> Result<i64> {
    let statement = "SELECT COUNT(*) FROM stampede_entrants FORCE INDEX (by_turn) WHERE sale = ? AND live_until_ms > ?";
    Ok(db.number(statement, values![sale, now_ms]).await?.unwrap_or(0))
}

/// When the first of those lets its units go.
pub(crate) async fn first_release_ms(db: &Session, sale: &str, now_ms: i64) -> Result<Option<i64>> {
    let statement = "SELECT MIN(live_until_ms) FROM stampede_entrants WHERE sale = ? AND live_until_ms > ?";
    db.number(statement, values![sale, now_ms]).await
}

pub(crate) async fn end_turns(db: &Session, sale: &str, buyers: impl Iterator<Item = &String>) -> Result<()> {
    let (marks, buyers) = sql::list(buyers);
    let statement = format!(
        "UPDATE stampede_entrants FORCE INDEX (by_buyer) SET live_until_ms = NULL WHERE sale = ? AND buyer IN {marks}"
    );
    db.execute(&statement, [values![sale], buyers].concat()).await
}

pub(crate) async fn write(db: &Session, sale: &str, entrants: &[Entrant]) -> Result<()> {
    let row = |Entrant { number, buyer, ticket, turn_ends_ms, version }: &Entrant| {
        values![sale, *number, buyer, ticket, *turn_ends_ms, *version, turn_ends_ms.map(|ms| ms + TURN_SLACK_MS)]
    };
    let table = "stampede_entrants (sale, number, buyer, ticket, turn_ends_ms, version, live_until_ms)";
    let ending = "ON DUPLICATE KEY UPDATE turn_ends_ms = VALUES(turn_ends_ms), version = VALUES(version), \
                  live_until_ms = VALUES(live_until_ms)";
    sql::insert(db, table, entrants.iter().map(row).collect(), ending).await
}

async fn select(
    db: &Session,
    sale: &str,
    index: &str,
    condition: &str,
    parameters: Vec<Value>,
) -> Result<Vec<Entrant>> {
    let columns = "number, buyer, ticket, turn_ends_ms, version";
    let statement =
        format!("SELECT {columns} FROM stampede_entrants FORCE INDEX ({index}) WHERE sale = ? AND {condition}");
    let read = |row: &mut Fields| {
        Ok(Entrant {
            number: row.read()?,
            buyer: row.read()?,
            ticket: row.read()?,
            turn_ends_ms: row.read()?,
            version: row.read()?,
        })
    };
    db.query(&statement, [values![sale], parameters].concat(), read).await
}
