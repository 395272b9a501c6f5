//! Sends the outbox to the shop. It shares nothing with the drain but MySQL, so a slow receiver delays no order.

use domain::{event::Event, problem::Result, time::SECOND_MS};
use futures::future::join;
use gate::Worker;
use ledger::{alerts, events};
use serde_json::json;

use crate::{courier::Courier, engine::Engine, webhook::send};

/// One for deliveries, and one for alerts.
const MYSQL_CONNECTIONS: usize = 2;
const IDLE_PAUSE_MS: i64 = 250;
const HEARTBEAT_PAUSE_MS: i64 = SECOND_MS;

pub async fn run(engine: &Engine) {
    engine.host.log("info", "notify_started", json!({}));
    engine.ledger.allow_connections(MYSQL_CONNECTIONS);
    let keep_delivering = async {
        let mut courier = Courier::new(engine);
        loop {
            let (taken, recorded) = (courier.take_due().await, courier.record_arrivals().await);
            let tried = taken.and(recorded).inspect_err(|problem| engine.host.log_failure("notify", problem));
            if tried.is_err() || (tried.is_ok_and(|tried| tried == 0) && courier.is_idle()) {
                engine.host.sleep(IDLE_PAUSE_MS).await;
            }
        }
    };
    let keep_beating = async {
        loop {
            let beaten = engine.gates.bell.beat(Worker::Notify).await;
            if let Err(problem) = purge_and_alert(engine).await.and(beaten) {
                engine.host.log_failure("notify", &problem);
            }
            engine.host.sleep(HEARTBEAT_PAUSE_MS).await;
        }
    };
    join(keep_delivering, keep_beating).await;
}

/// For hosts without the Redis trigger. Gives how many events were tried, and whether more may be due.
pub async fn round(engine: &Engine, budget_ms: i64) -> Result<(usize, bool)> {
    let (deadline_ms, mut tried) = (engine.host.steady_ms() + budget_ms, 0);
    purge_and_alert(engine).await?;
    let mut courier = Courier::new(engine);
    loop {
        let is_late = engine.host.steady_ms() >= deadline_ms;
        if !is_late {
            courier.take_due().await?;
        }
        if courier.is_idle() {
            return Ok((tried, is_late));
        }
        tried += courier.record_arrivals().await?;
    }
}

async fn purge_and_alert(engine: &Engine) -> Result<()> {
    if engine.host.variable("webhook_url").await?.is_empty() {
        return Ok(());
    }
    engine.ledger.session(events::purge).await?;
    let url = engine.host.variable("alert_url").await?;
    for kind in alerts::TYPES.into_iter().filter(|_| !url.is_empty()) {
        let Some(alert) = engine.ledger.session(async |db| alerts::take_due(db, kind).await).await? else { continue };
        let id = format!("alert_{}", engine.host.random_hex());
        match send(engine, &url, &id, &Event::new(kind.0, alert.now_ms, &alert).body).await {
            Ok(()) => engine.ledger.session(async |db| alerts::mark_sent(db, kind, &alert).await).await?,
            Err(error) => engine.host.log("error", "alert_failed", json!({"type": kind.0, "error": error})),
        }
    }
    Ok(())
}
