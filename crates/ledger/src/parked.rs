//! Messages from the gate that could not be read, kept for the operator.

use domain::{problem::Result, queued::Unreadable};
use host::{value::Fields, values};
use schemars::JsonSchema;
use serde_json::json;

use crate::session::Session;

const MAX_PARKED_BYTES: usize = 65_536;

#[derive(serde::Serialize, JsonSchema)]
pub struct Parked {
    entry: String,
    payload: String,
    fault: String,
}

pub(crate) async fn insert(
    db: &Session,
    sale: &str,
    Unreadable { message_id, payload, fault }: &Unreadable,
) -> Result<()> {
    let payload = payload[..payload.len().min(MAX_PARKED_BYTES)].escape_ascii().to_string();
    let statement = "INSERT IGNORE INTO stampede_parked (sale, entry, payload, fault) VALUES (?, ?, ?, ?)";
    db.execute(statement, values![sale, message_id, payload, fault]).await?;
    db.host.log("error", "claim_parked", json!({"sale": sale, "entry": message_id, "fault": fault}));
    Ok(())
}

pub async fn list(db: &Session, sale: &str, limit: usize) -> Result<Vec<Parked>> {
    let statement =
        format!("SELECT entry, payload, fault FROM stampede_parked WHERE sale = ? ORDER BY entry LIMIT {limit}");
    let read = |row: &mut Fields| Ok(Parked { entry: row.read()?, payload: row.read()?, fault: row.read()? });
    db.query(&statement, values![sale], read).await
}

pub async fn count(db: &Session) -> Result<i64> {
    Ok(db.number("SELECT COUNT(*) FROM stampede_parked", values![]).await?.unwrap_or(0))
}
