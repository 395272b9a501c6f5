//! Webhook deliveries, and sending one again.

use serde::Deserialize;

use crate::{
    gate::catalogue,
    handlers::{
        Call, Reply,
        paging::{self, Page},
    },
    ledger::{
        self,
        events::{self, DeliveryStatus},
    },
    problem::Result,
};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct EventQuery {
    after: Option<String>,
    limit: Option<i64>,
    status: Option<DeliveryStatus>,
}

pub async fn list(call: Call) -> Result<Reply> {
    let query: EventQuery = call.query()?;
    let (before, limit) = (paging::numeric_cursor(query.after.as_deref())?, paging::limit(query.limit)?);
    let rows = ledger::session(call.app, async |db| {
        events::list(db, query.status, before.unwrap_or(i64::MAX), limit + 1).await
    });
    Ok(Reply::json(200, &Page::of(rows.await?, limit, |event| event.number.to_string())))
}

pub async fn retry(call: Call) -> Result<Reply> {
    let event = ledger::session(call.app, async |db| events::retry(db, &call.id).await).await?;
    catalogue::ring_if_due(call.app).await;
    Ok(Reply::json(200, &event))
}
