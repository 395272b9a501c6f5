//! Sends the outbox to the shop. It shares nothing with the drain but MySQL, so a slow receiver delays no order.

use domain::{
    event::{Event, Signer},
    problem::Result,
    time::SECOND_MS,
};
use futures::future::{join, join_all};
use gate::Worker;
use host::misconfigured;
use ledger::{alerts, events};
use serde_json::json;

use crate::engine::Engine;

const EVENTS_AT_ONCE: usize = 64;
pub const SEND_DEADLINE_MS: i64 = 10 * SECOND_MS;
const IDLE_PAUSE_MS: i64 = 250;
const HEARTBEAT_PAUSE_MS: i64 = SECOND_MS;

pub async fn run(engine: &Engine) {
    engine.host.log("info", "notify_started", json!({}));
    let keep_delivering = async {
        loop {
            let delivered = deliver(engine).await.inspect_err(|problem| engine.host.log_failure("notify", problem));
            if !delivered.is_ok_and(|attempts| attempts > 0) {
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
    while engine.host.steady_ms() < deadline_ms {
        match deliver(engine).await? {
            0 => return Ok((tried, false)),
            batch => tried += batch,
        }
    }
    Ok((tried, true))
}

/// One batch of events that are due. Gives how many were tried.
async fn deliver(engine: &Engine) -> Result<usize> {
    let url = engine.host.variable("webhook_url").await?;
    if url.is_empty() {
        return Ok(0);
    }
    let due =
        engine.ledger.session(async |db| events::take_due(db, EVENTS_AT_ONCE, SEND_DEADLINE_MS * 3 / 2).await).await?;
    // Where calls block they go one by one, and those that cannot start in time wait for a later round.
    let last_start_ms = engine.host.steady_ms() + SEND_DEADLINE_MS / 4;
    let attempt = async |event: events::Delivery| {
        if engine.host.steady_ms() > last_start_ms {
            return None;
        }
        let error = send(engine, &url, &event.id, event.payload.get()).await.err();
        Some((event, error))
    };
    let attempts: Vec<_> = join_all(due.into_iter().map(attempt)).await.into_iter().flatten().collect();
    if let Some((event, error)) = attempts.iter().find(|(_, error)| error.is_some()) {
        let failed = attempts.iter().filter(|(_, error)| error.is_some()).count();
        engine.host.log("warn", "deliveries_failed", json!({"count": failed, "example": event.id, "error": error}));
    }
    if !attempts.is_empty() {
        engine.ledger.session(async |db| events::record(db, &attempts).await).await?;
    }
    Ok(attempts.len())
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

/// While a secret is being changed, both sign.
pub(crate) async fn signers(engine: &Engine) -> Result<Vec<Signer>> {
    let mut signers = Vec::new();
    for name in ["webhook_secret", "webhook_secret_previous"] {
        let secret = engine.host.variable(name).await?;
        if signers.is_empty() || !secret.is_empty() {
            signers.push(Signer::new(&secret).ok_or_else(|| misconfigured(name, Signer::SECRET_RULE))?);
        }
    }
    Ok(signers)
}

/// The error is shown to the operator, so it never holds the URL or the driver's own words.
async fn send(engine: &Engine, url: &str, id: &str, body: &str) -> Result<(), String> {
    let timestamp_s = engine.host.now_ms() / SECOND_MS;
    let signers = signers(engine).await.map_err(|problem| problem.detail)?;
    let signatures: Vec<_> = signers.iter().map(|signer| signer.signature(id, timestamp_s, body)).collect();
    let request = http::Request::post(url)
        .header("content-type", "application/json")
        .header("content-length", body.len())
        .header("user-agent", "Stampede")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp_s)
        .header("webhook-signature", signatures.join(" "))
        .body(body.into())
        .map_err(|_| "The receiver's URL is not valid.")?;
    match engine.host.within(SEND_DEADLINE_MS, engine.sender.send(request)).await {
        Some(Ok(200..300)) => Ok(()),
        Some(Ok(status)) => Err(format!("The receiver answered {status}.")),
        Some(Err(error)) => {
            engine.host.log_failure("sending a webhook", &error.into());
            Err("The receiver could not be reached, or is not in the allow-list.".into())
        }
        None => Err("The receiver did not answer within 10 seconds.".into()),
    }
}
