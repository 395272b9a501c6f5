//! Sends the outbox to the shop. It shares nothing with the drain but MySQL, so a slow receiver delays no order.

use futures::future::{join, join_all};
use serde_json::json;

use crate::{
    app::{App, misconfigured},
    domain::{
        event::{Event, Signer},
        time::SECOND_MS,
    },
    gate::catalogue::{self, Worker},
    ledger::{self, alerts, events},
    problem::Result,
};

const EVENTS_AT_ONCE: usize = 64;
pub const SEND_DEADLINE_MS: i64 = 10 * SECOND_MS;
const IDLE_PAUSE_MS: i64 = 250;
const CHORES_PAUSE_MS: i64 = SECOND_MS;

pub async fn run(app: &'static App) {
    app.log("info", "notify_started", json!({}));
    let keep_delivering = async {
        loop {
            let delivered = deliver(app).await.inspect_err(|problem| app.log_failure("notify", problem));
            if !delivered.is_ok_and(|attempts| attempts > 0) {
                app.host.sleep(IDLE_PAUSE_MS).await;
            }
        }
    };
    let keep_house = async {
        loop {
            let beaten = catalogue::beat(app, Worker::Notify).await;
            if let Err(problem) = chores(app).await.and(beaten) {
                app.log_failure("notify", &problem);
            }
            app.host.sleep(CHORES_PAUSE_MS).await;
        }
    };
    join(keep_delivering, keep_house).await;
}

/// For hosts without the Redis trigger. Gives how many events were tried, and whether more may be due.
pub(crate) async fn round(app: &'static App, budget_ms: i64) -> Result<(usize, bool)> {
    let (deadline_ms, mut tried) = (app.host.now_ms() + budget_ms, 0);
    chores(app).await?;
    while app.host.now_ms() < deadline_ms {
        match deliver(app).await? {
            0 => return Ok((tried, false)),
            batch => tried += batch,
        }
    }
    Ok((tried, true))
}

/// One batch of events that are due. Gives how many were tried.
async fn deliver(app: &'static App) -> Result<usize> {
    let url = app.variable("webhook_url").await?;
    if url.is_empty() {
        return Ok(0);
    }
    let due =
        ledger::session(app, async |db| events::take_due(db, EVENTS_AT_ONCE, SEND_DEADLINE_MS * 3 / 2).await).await?;
    // Where calls block they go one by one, and those that cannot start in time wait for a later round.
    let last_start_ms = app.host.now_ms() + SEND_DEADLINE_MS / 4;
    let attempt = async |event: events::Delivery| {
        if app.host.now_ms() > last_start_ms {
            return None;
        }
        let error = send(app, &url, &event.id, event.payload.get()).await.err();
        Some((event, error))
    };
    let attempts: Vec<_> = join_all(due.into_iter().map(attempt)).await.into_iter().flatten().collect();
    if let Some((event, error)) = attempts.iter().find(|(_, error)| error.is_some()) {
        let failed = attempts.iter().filter(|(_, error)| error.is_some()).count();
        app.log("warn", "deliveries_failed", json!({"count": failed, "example": event.id, "error": error}));
    }
    if !attempts.is_empty() {
        ledger::session(app, async |db| events::record(db, &attempts).await).await?;
    }
    Ok(attempts.len())
}

async fn chores(app: &'static App) -> Result<()> {
    if app.variable("webhook_url").await?.is_empty() {
        return Ok(());
    }
    ledger::session(app, events::purge).await?;
    let url = app.variable("alert_url").await?;
    for kind in alerts::TYPES.into_iter().filter(|_| !url.is_empty()) {
        let Some(alert) = ledger::session(app, async |db| alerts::take_due(db, kind).await).await? else { continue };
        let id = format!("alert_{}", app.random_hex());
        match send(app, &url, &id, &Event::new(kind.0, alert.now_ms, &alert).body).await {
            Ok(()) => ledger::session(app, async |db| alerts::mark_sent(db, kind, &alert).await).await?,
            Err(error) => app.log("error", "alert_failed", json!({"type": kind.0, "error": error})),
        }
    }
    Ok(())
}

pub(crate) async fn signer(app: &App) -> Result<Signer> {
    Signer::new(&app.variable("webhook_secret").await?)
        .ok_or_else(|| misconfigured("webhook_secret", Signer::SECRET_RULE))
}

/// The error is shown to the operator, so it never holds the URL or the driver's own words.
async fn send(app: &App, url: &str, id: &str, body: &str) -> Result<(), String> {
    let timestamp_s = app.host.now_ms() / SECOND_MS;
    let request = http::Request::post(url)
        .header("content-type", "application/json")
        .header("content-length", body.len())
        .header("user-agent", "Stampede")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp_s)
        .header(
            "webhook-signature",
            signer(app).await.map_err(|problem| problem.detail)?.signature(id, timestamp_s, body),
        )
        .body(body.into())
        .map_err(|_| "The receiver's URL is not valid.")?;
    match app.within(SEND_DEADLINE_MS, app.host.send(request)).await {
        Some(Ok(200..300)) => Ok(()),
        Some(Ok(status)) => Err(format!("The receiver answered {status}.")),
        Some(Err(error)) => {
            app.log_failure("sending a webhook", &error.into());
            Err("The receiver could not be reached, or is not in the allow-list.".into())
        }
        None => Err("The receiver did not answer within 10 seconds.".into()),
    }
}
