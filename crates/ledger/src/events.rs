//! The outbox.

use std::rc::Rc;

use domain::{
    event::{self, Event},
    problem::{Code, Result},
    time::{DAY_MS, SECOND_MS, Time},
};
use host::{
    Host, list_items,
    value::{Fields, Value},
    values,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use strum::{EnumString, IntoStaticStr};

use crate::{session::Session, sql};

const KEEP_DELIVERED_MS: i64 = 30 * DAY_MS;
const ALERT_AFTER_MS: i64 = 60 * SECOND_MS;

/// Which events the shop wants.
pub struct Selection {
    has_receiver: bool,
    names: Rc<str>,
}

#[derive(Clone, Copy, Deserialize, Serialize, EnumString, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    /// Its last attempt failed. Another follows if `next_attempt_at` is set.
    Failed,
    Delivered,
}

#[derive(Serialize, JsonSchema)]
pub struct Delivery {
    #[serde(skip)]
    pub number: i64,
    /// Sent as `webhook-id`.
    pub id: String,
    created_at: Time,
    sale: String,
    #[serde(rename = "type")]
    kind: String,
    pub payload: Box<RawValue>,
    status: DeliveryStatus,
    attempts: i64,
    next_attempt_at: Option<Time>,
    last_error: Option<String>,
}

impl Selection {
    pub async fn read(host: &Host) -> Result<Self> {
        Ok(Self {
            has_receiver: !host.variable("webhook_url").await?.is_empty(),
            names: host.variable("webhook_events").await?,
        })
    }

    /// A misspelt name must not lose events, so then all are sent.
    pub fn has(&self, kind: &str) -> bool {
        let is_named = || list_items(&self.names).any(|name| name.eq_ignore_ascii_case(kind));
        self.has_receiver && (self.names.is_empty() || is_named() || self.unknown_name().is_some())
    }

    pub fn unknown_name(&self) -> Option<&str> {
        list_items(&self.names).find(|name| !event::TYPES.iter().any(|kind| kind.eq_ignore_ascii_case(name)))
    }
}

pub(crate) async fn insert(db: &Session, sale: &str, now_ms: i64, events: &[Event]) -> Result<()> {
    let rows = events.iter().map(|event| values![now_ms, sale, &event.kind, &event.body, now_ms]).collect();
    sql::insert(db, "stampede_events (created_ms, sale, type, body, next_attempt_ms)", rows, "").await
}

/// Takes events that are due. If their outcome is never recorded, they are due again after `for_ms`.
pub async fn take_due(db: &Session, limit: usize, for_ms: i64) -> Result<Vec<Delivery>> {
    let now_ms = db.now_ms().await?;
    let due = format!(
        "FORCE INDEX (by_next_attempt) WHERE next_attempt_ms <= ? ORDER BY next_attempt_ms LIMIT {limit} FOR UPDATE SKIP LOCKED"
    );
    let due = select(db, &due, values![now_ms]).await?;
    if !due.is_empty() {
        update(db, "next_attempt_ms = ?", values![now_ms + for_ms], due.iter().map(|event| event.number)).await?;
        db.commit().await?;
    }
    Ok(due)
}

/// `None` stands for a success.
pub async fn record(db: &Session, attempts: &[(Delivery, Option<String>)]) -> Result<()> {
    let now_ms = db.now_ms().await?;
    let delivered = attempts.iter().filter(|(_, error)| error.is_none()).map(|(event, _)| event.number);
    let done = "status = 'delivered', attempts = attempts + 1, next_attempt_ms = NULL, alert_due_ms = NULL";
    update(db, done, values![], delivered).await?;
    for (event, error) in attempts.iter().filter(|(_, error)| error.is_some()) {
        let next_attempt_ms = event::retry_pause_ms(event.attempts + 1).map(|pause_ms| now_ms + pause_ms);
        let alert_due_ms = match (event.attempts, next_attempt_ms) {
            (_, None) => Some(now_ms),
            (0, _) => Some(now_ms + ALERT_AFTER_MS),
            _ => None,
        };
        db.execute(
            "UPDATE stampede_events SET status = 'failed', attempts = attempts + 1, next_attempt_ms = ?, last_error = ?, \
             alert_due_ms = COALESCE(?, alert_due_ms) WHERE number = ? AND status <> 'delivered'",
            values![next_attempt_ms, error.as_ref(), alert_due_ms, event.number],
        )
        .await?;
    }
    db.commit().await
}

/// Newest first.
pub async fn list(db: &Session, status: Option<DeliveryStatus>, before: i64, limit: i64) -> Result<Vec<Delivery>> {
    let (index, condition) = if status.is_some() { ("by_status", "AND status = ?") } else { ("PRIMARY", "") };
    let parameters = [before.into()].into_iter().chain(status.map(|status| <&str>::from(status).into())).collect();
    select(
        db,
        &format!("FORCE INDEX ({index}) WHERE number < ? {condition} ORDER BY number DESC LIMIT {limit}"),
        parameters,
    )
    .await
}

pub async fn retry(db: &Session, id: &str) -> Result<Delivery> {
    let number = id.split('_').nth(1).and_then(|number| number.parse().ok()).unwrap_or(0_i64);
    let now_ms = db.now_ms().await?;
    update(db, "status = 'pending', next_attempt_ms = ?", values![now_ms], [number].into_iter()).await?;
    let event = select(db, "WHERE number = ?", values![number]).await?.pop().filter(|event| event.id == id);
    let event = event.ok_or_else(|| Code::NotFound.because("There is no such event."))?;
    db.commit().await?;
    Ok(event)
}

pub async fn count(db: &Session, status: DeliveryStatus) -> Result<i64> {
    let statement = "SELECT COUNT(*) FROM stampede_events WHERE status = ?";
    Ok(db.number(statement, values![<&str>::from(status)]).await?.unwrap_or(0))
}

/// One batch of old, delivered events. Gives whether it found any.
pub async fn purge(db: &Session) -> Result<bool> {
    let oldest = "SELECT MAX(number) FROM (SELECT number, created_ms FROM stampede_events FORCE INDEX (by_status) \
                  WHERE status = 'delivered' ORDER BY number LIMIT 1000) AS oldest WHERE created_ms < ?";
    let Some(last) = db.number(oldest, values![db.now_ms().await? - KEEP_DELIVERED_MS]).await? else {
        return Ok(false);
    };
    db.execute("DELETE FROM stampede_events WHERE status = 'delivered' AND number <= ?", values![last]).await?;
    db.commit().await?;
    Ok(true)
}

async fn update(
    db: &Session,
    changes: &str,
    mut parameters: Vec<Value>,
    numbers: impl Iterator<Item = i64>,
) -> Result<()> {
    let (marks, numbers) = sql::list(numbers);
    let statement = format!("UPDATE stampede_events FORCE INDEX (PRIMARY) SET {changes} WHERE number IN {marks}");
    parameters.extend(numbers);
    db.execute(&statement, parameters).await
}

pub(crate) async fn select(db: &Session, ending: &str, parameters: Vec<Value>) -> Result<Vec<Delivery>> {
    let read = |row: &mut Fields| {
        let (number, created_ms): (i64, i64) = (row.read()?, row.read()?);
        Ok(Delivery {
            number,
            // The time keeps ids apart even when a restored database hands out a number again.
            id: format!("evt_{number}_{created_ms}"),
            created_at: Time(created_ms),
            sale: row.read()?,
            kind: row.read()?,
            payload: row.json()?,
            status: row.parse()?,
            attempts: row.read()?,
            next_attempt_at: row.read::<Option<i64>>()?.map(Time),
            last_error: row.read()?,
        })
    };
    let columns = "number, created_ms, sale, type, body, status, attempts, next_attempt_ms, last_error";
    db.query(&format!("SELECT {columns} FROM stampede_events {ending}"), parameters, read).await
}
