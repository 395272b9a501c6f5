//! Routes that concern the whole app.

use serde::Serialize;
use serde_json::json;

use crate::{
    gate::catalogue,
    handlers::{Call, Reply},
    ledger::{self, migrations},
    problem::{Code, Result},
    work::{doctor, drain, notify, sweep},
};

/// With one slow webhook after both budgets, a round stays within the 30 s that cloud hosts give a request.
const DRAIN_BUDGET_MS: i64 = 8000;
const NOTIFY_BUDGET_MS: i64 = 5000;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Migrated {
    /// The migrations that this call applied.
    applied: Vec<i64>,
    version: i64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Round {
    /// Whether work was left when the time ran out.
    more: bool,
    /// Webhooks tried.
    deliveries: usize,
}

pub async fn ready(Call { app, .. }: Call) -> Result<Reply> {
    app.secret("admin_token").await?;
    app.secret("buyer_secret").await?;
    if !catalogue::ring(app, "").await?.has_catalogue {
        return Err(Code::Recovering
            .because("Redis has no catalogue of sales yet. On a new database, call POST /api/admin/migrate."));
    }
    Ok(Reply::new(200, "text/plain", &b"ready\n"[..]))
}

pub async fn migrate(Call { app, .. }: Call) -> Result<Reply> {
    let applied = ledger::session_on_any_schema(app, migrations::apply).await?;
    if !applied.is_empty() {
        app.log("info", "migrated", json!({"applied": applied}));
    }
    sweep::mend_catalogue(app).await?;
    catalogue::ring_if_due(app).await;
    Ok(Reply::json(200, &Migrated { applied, version: migrations::LATEST }))
}

pub async fn drain(Call { app, .. }: Call) -> Result<Reply> {
    let has_more_claims = drain::round(app, true, DRAIN_BUDGET_MS).await?;
    let (deliveries, has_more_events) = notify::round(app, NOTIFY_BUDGET_MS).await?;
    Ok(Reply::json(200, &Round { more: has_more_claims || has_more_events, deliveries }))
}

pub async fn doctor(call: Call) -> Result<Reply> {
    Ok(Reply::json(200, &doctor::examine(call.app).await))
}
