//! Webhook deliveries, and sending one again.

use domain::problem::Result;
use ledger::events::{self, Delivery, DeliveryStatus};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    paging::{self, Page},
    reply::Reply,
    request::Request,
};

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct EventQuery {
    after: Option<String>,
    limit: Option<i64>,
    status: Option<DeliveryStatus>,
}

pub async fn list(request: &Request, query: EventQuery) -> Result<Reply<Page<Delivery>>> {
    let (before, limit) = (paging::numeric_cursor(query.after.as_deref())?, paging::limit(query.limit)?);
    let rows = request
        .engine
        .ledger
        .session(async |db| events::list(db, query.status, before.unwrap_or(i64::MAX), limit + 1).await);
    Ok(Reply::json(200, &Page::of(rows.await?, limit, |event| event.number.to_string())))
}

pub async fn retry(request: &Request) -> Result<Reply<Delivery>> {
    let event = request.engine.ledger.session(async |db| events::retry(db, &request.id).await).await?;
    request.engine.gates.bell.ring_if_due().await;
    Ok(Reply::json(200, &event))
}
