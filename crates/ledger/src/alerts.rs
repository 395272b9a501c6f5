//! Decides when the operator is told that deliveries fail.

use domain::{problem::Result, time::SECOND_MS};
use host::values;
use serde::Serialize;

use crate::{
    events::{self, Delivery},
    session::Session,
};

const PAUSE_MS: i64 = 60 * SECOND_MS;

/// Each type of alert, with the events that it is about.
pub const TYPES: [(&str, &str); 2] =
    [("webhook.failing", "next_attempt_ms IS NOT NULL"), ("webhook.abandoned", "next_attempt_ms IS NULL")];

#[derive(Serialize)]
pub struct Alert {
    #[serde(skip)]
    pub now_ms: i64,
    /// Events that no earlier alert of this type has covered.
    count: i64,
    example: Delivery,
}

/// Gives an alert that is due, and bars the next of its type for a minute.
pub async fn take_due(db: &Session, (kind, condition): (&str, &str)) -> Result<Option<Alert>> {
    let now_ms = db.now_ms().await?;
    let due = format!("FORCE INDEX (by_alert) WHERE alert_due_ms <= ? AND {condition}");
    let last_sent = "SELECT last_sent_ms FROM stampede_alerts WHERE type = ?";
    if db.number(last_sent, values![kind]).await?.is_some_and(|sent_ms| now_ms - sent_ms < PAUSE_MS) {
        return Ok(None);
    }
    let Some(example) = events::select(db, &format!("{due} LIMIT 1"), values![now_ms]).await?.pop() else {
        return Ok(None);
    };
    // Of several workers that come this far, one changes the row.
    db.execute("INSERT INTO stampede_alerts VALUES (?, 0) ON DUPLICATE KEY UPDATE type = type", values![kind]).await?;
    if db.number(last_sent, values![kind]).await?.is_some_and(|sent_ms| now_ms - sent_ms < PAUSE_MS) {
        return Ok(None);
    }
    db.execute("UPDATE stampede_alerts SET last_sent_ms = ? WHERE type = ?", values![now_ms, kind]).await?;
    let count = db.number(&format!("SELECT COUNT(*) FROM stampede_events {due}"), values![now_ms]).await?.unwrap_or(0);
    db.commit().await?;
    Ok(Some(Alert { now_ms, count, example }))
}

/// Until this is called, the same events raise the alert again.
pub async fn mark_sent(db: &Session, (_, condition): (&str, &str), alert: &Alert) -> Result<()> {
    db.allow_scans();
    let statement = format!("UPDATE stampede_events SET alert_due_ms = NULL WHERE alert_due_ms <= ? AND {condition}");
    db.execute(&statement, values![alert.now_ms]).await?;
    db.commit().await
}
