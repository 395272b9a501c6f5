//! Routes that concern the whole app.

use domain::problem::{Code, Problem, Result};
use ledger::{migrations, schema};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use work::{
    doctor::{self, Diagnosis},
    drain, notify, stale_gates, sweep,
};

use crate::{reply::Reply, request::Request};

/// With one slow webhook after both budgets, a round stays within the 30 s that cloud hosts give a request.
const DRAIN_BUDGET_MS: i64 = 8000;
const NOTIFY_BUDGET_MS: i64 = 5000;

#[derive(Serialize, JsonSchema)]
pub struct Migrated {
    /// The migrations that this call applied.
    applied: Vec<i64>,
    version: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Round {
    /// Whether work was left when the time ran out.
    more: bool,
    /// Webhooks tried.
    deliveries: usize,
}

pub async fn ready(Request { engine, .. }: &Request) -> Result<Reply> {
    engine.host.secret("admin_token").await?;
    engine.host.secret("buyer_secret").await?;
    let readiness = engine.gates.bell.ring(None).await?;
    if !readiness.drain_is_up {
        stale_gates::seal_all_if_due(engine).await;
    }
    if !readiness.has_catalogue {
        return Err(Code::Recovering
            .because("Redis has no catalogue of sales yet. On a new database, call POST /api/admin/migrate."));
    }
    Ok(Reply::new(200, "text/plain", &b"ready\n"[..]))
}

pub async fn migrate(Request { engine, .. }: &Request) -> Result<Reply<Migrated>> {
    let applied =
        engine.ledger.session_on_any_schema(async |db| migrations::apply(db, schema::MIGRATIONS).await).await?;
    if !applied.is_empty() {
        engine.host.log("info", "migrated", json!({"applied": applied}));
    }
    sweep::mend_catalogue(engine).await.map_err(Problem::after_a_change)?;
    engine.gates.bell.ring_if_due().await;
    Ok(Reply::json(200, &Migrated { applied, version: schema::LATEST }))
}

pub async fn drain(Request { engine, .. }: &Request) -> Result<Reply<Round>> {
    let has_more_claims = drain::round(engine, true, DRAIN_BUDGET_MS).await.map_err(Problem::after_a_change)?;
    let (deliveries, has_more_events) =
        notify::round(engine, NOTIFY_BUDGET_MS).await.map_err(Problem::after_a_change)?;
    Ok(Reply::json(200, &Round { more: has_more_claims || has_more_events, deliveries }))
}

pub async fn doctor(request: &Request) -> Result<Reply<Diagnosis>> {
    Ok(Reply::json(200, &doctor::examine(request.engine).await))
}
