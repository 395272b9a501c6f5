//! Stampede under loads other than the fastest: half of peak, a long one, and a very wide one.

use std::time::Instant;

use anyhow::{Result, ensure};
use harness::{nginx::Nginx, sleep_ms};

use crate::{
    crowd::MINIMAL,
    load::{Load, Target},
    report::{row, table, whole},
    rig::Rig,
    usage::memory_mib,
};

const BUYERS: usize = 60_000;
/// Short, so that there are enough probes for a p99. It is not a multiple of the drain's tick.
const PROBE_PAUSE_MS: u64 = 17;

pub async fn latency(rig: &Rig) -> Result<()> {
    table("At half of peak load", &["Reply", "Purchases/s", "Purchase, p50 / p99 ms", "Confirmed, p50 / p99 ms"]);
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("peak", BUYERS).await;
    let peak = Load::of(BUYERS).send(&app.target, &crowd.with_tokens(0..BUYERS, MINIMAL).await?).await.all_ok()?;
    app.committed(&sale, BUYERS).await?;
    let pace = BUYERS as f64 / peak.started.elapsed().as_secs_f64() / 2.0;
    for (name, wish) in [("minimal", MINIMAL), ("with-body", "")] {
        let (sale, crowd) = app.open_sale(name, 2 * BUYERS).await;
        let purchases = crowd.with_tokens(0..BUYERS, wish).await?;
        let load = Load { pace: Some(pace), ..Load::of(BUYERS).over(512) };
        let (measured, confirmation) = crowd.with_probes(PROBE_PAUSE_MS, load.send(&app.target, &purchases)).await;
        app.audit(&sale, BUYERS + confirmation.0.len()).await?;
        row(&[name, &whole(measured.per_second()), &measured.all_ok()?.latencies.summary(), &confirmation.summary()]);
    }
    Ok(())
}

pub async fn connections(rig: &Rig) -> Result<()> {
    table("10,000 connections at once, behind nginx", &["Buyers", "Seconds", "Replies by status", "Audit"]);
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", BUYERS / 2).await;
    let nginx = Nginx::start(rig.folder.path(), &app.api.ports).await?;
    let (crowd, statuses) =
        (crowd.aimed_at(Target::local(nginx.port)), std::cell::RefCell::new(std::collections::BTreeMap::new()));
    let buyers = crowd.sign_in(0..BUYERS);
    // As the page does, each buyer waits out a 503 and repeats the very same request.
    let is_final = async |status: u16| {
        *statuses.borrow_mut().entry(status).or_insert(0) += 1;
        sleep_ms(if status == 503 { 1000 } else { 0 }).await;
        status != 503
    };
    let load = Load::of(BUYERS).over(10_000).run(&crowd.target, async |connection, turn| {
        let purchase = loop {
            let token = crowd.token(connection, &buyers[turn], MINIMAL).await;
            match (is_final(*token.as_ref().err().unwrap_or(&201)).await, token) {
                (true, Ok(purchase)) => break purchase,
                (true, Err(status)) => return status,
                (false, _) => {}
            }
        };
        loop {
            let status = connection.send(&purchase).await;
            if is_final(status).await {
                return status;
            }
        }
    });
    let measured = load.await;
    ensure!(measured.count(..200) + measured.count(500..) == 0, "some got a 500 or a reset: {:?}", measured.statuses);
    app.audit(&sale, BUYERS / 2).await?;
    row(&[&whole(BUYERS as f64), &format!("{:.1}", measured.seconds), &format!("{:?}", statuses.take()), "clean"]);
    Ok(())
}

pub async fn soak(rig: &Rig) -> Result<()> {
    const PER_SECOND: usize = 1000;
    table(
        "Ten minutes at 1,000 buyers a second",
        &["Minute", "HTTP, MiB", "Drain, MiB", "Notify, MiB", "Redis, bytes an order"],
    );
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", 600 * PER_SECOND).await;
    let (started, empty_bytes) = (Instant::now(), rig.redis.info("used_memory").await.parse::<f64>()?);
    for minute in 1..=10 {
        let orders = minute * 60 * PER_SECOND;
        let load = Load { pace: Some(PER_SECOND as f64), ..Load::of(60 * PER_SECOND) };
        crowd.rush(load, &crowd.sign_in(orders - 60 * PER_SECOND..orders)).await.all_ok()?;
        let [http, drain, notify] = [0, 1, 2].map(|index| whole(memory_mib(&app.processes[index])));
        let bytes = (rig.redis.info("used_memory").await.parse::<f64>()? - empty_bytes) / orders as f64;
        row(&[&whole(started.elapsed().as_secs_f64() / 60.0), &http, &drain, &notify, &whole(bytes)]);
    }
    app.audit(&sale, 600 * PER_SECOND).await.map(drop)
}
