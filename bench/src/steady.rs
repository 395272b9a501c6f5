//! Stampede under loads other than the fastest: a light one, half of peak, a long one, and a very wide one.

use std::{cell::RefCell, collections::BTreeMap, time::Instant};

use anyhow::{Result, ensure};
use crowd::load::{Connection, Load};
use harness::{mysql, sleep_ms};

use crate::{
    journey::{Journeys, STEPS},
    report::{row, table, whole},
    rig::{Rig, Stampede},
    usage::memory_mib,
};

const BUYERS: usize = 40_000;
const LONE_BUYERS: usize = 300;

pub async fn latency(rig: &Rig) -> Result<()> {
    table("Each step of the journey, p50 / p99 ms", &[&["Load", "Paid/s"], &STEPS[..]].concat());
    let show = async |name: &str, app: &Stampede, id: &str, load: Load| {
        let (sale, crowd) = app.open_sale(id, load.visits).await;
        let journeys = Journeys::new(&crowd, 0..load.visits);
        let measured = if id == "peak" { journeys.overlapping(load).await } else { journeys.one_by_one(load).await };
        let (rate, times) = (measured?.per_second(), journeys.times.take().map(|times| times.summary()));
        app.audit_as("paid", &sale, load.visits).await?;
        row(&[&[name, &whole(rate)], &times.each_ref().map(String::as_str)[..]].concat());
        anyhow::Ok(rate)
    };
    let lone = Load::of(LONE_BUYERS).over(1);
    show("One buyer at a time, on plain Spin", &rig.stampede(|app| app.has_front = false).await?, "lone", lone).await?;
    let app = rig.stampede(|_| {}).await?;
    show("One buyer at a time", &app, "lone", lone).await?;
    let peak = show("Peak", &app, "peak", Load::of(BUYERS)).await?;
    show("Half of peak", &app, "half", Load { pace: Some(peak / 2.0), ..Load::of(BUYERS).over(512) }).await.map(drop)
}

pub async fn connections(rig: &Rig) -> Result<()> {
    table("Many connections at once", &["Connections", "Buyers", "Seconds", "Requests by status", "MiB", "Audit"]);
    for connections in [5000, 15_000] {
        let app = rig.stampede(|_| {}).await?;
        let (sale, crowd) = app.open_sale("drop", BUYERS).await;
        let (buyers, statuses) = (crowd.sign_in(0..BUYERS), RefCell::new(BTreeMap::new()));
        // As the page does, each buyer waits out a 503 and repeats the very same request.
        let insist = async |connection: &mut Connection<'_>, request: &[u8]| loop {
            let status = connection.send(request).await;
            *statuses.borrow_mut().entry(status).or_insert(0) += 1;
            if status != 503 {
                return status;
            }
            sleep_ms(1000).await;
        };
        let load = Load::of(BUYERS).over(connections).run(&crowd.target, async |connection, turn| {
            let status = insist(connection, &crowd.request("POST", "/tokens", &buyers[turn])).await;
            match crowd.purchase_after(status, connection, &buyers[turn], "") {
                Ok(purchase) => insist(connection, &purchase).await,
                Err(status) => status,
            }
        });
        let (seconds, memory) = (format!("{:.1}", load.await.all_ok()?.seconds), whole(memory_mib(&app.processes)));
        app.audit(&sale, BUYERS).await?;
        row(&[
            &whole(connections as f64),
            &whole(BUYERS as f64),
            &seconds,
            &format!("{:?}", statuses.take()),
            &memory,
            "clean",
        ]);
    }
    Ok(())
}

pub async fn soak(rig: &Rig) -> Result<()> {
    const PER_SECOND: usize = 1000;
    table(
        "Ten minutes at 1,000 journeys a second",
        &["Minute", "All processes, MiB", "Most MySQL connections", "Redis, bytes an order"],
    );
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", 600 * PER_SECOND).await;
    let (started, empty_bytes) = (Instant::now(), rig.redis.info("used_memory").await.parse::<f64>()?);
    mysql::run(&app.mysql_url, "FLUSH STATUS").await?;
    for minute in 1..=10 {
        let orders = minute * 60 * PER_SECOND;
        let load = Load { pace: Some(PER_SECOND as f64), ..Load::of(60 * PER_SECOND).over(512) };
        Journeys::new(&crowd, orders - 60 * PER_SECOND..orders).one_by_one(load).await?;
        let bytes = (rig.redis.info("used_memory").await.parse::<f64>()? - empty_bytes) / orders as f64;
        let most = mysql::run(&app.mysql_url, "SHOW GLOBAL STATUS LIKE 'Max_used_connections'").await?;
        ensure!(!most.is_empty(), "MySQL did not tell of its connections");
        row(&[
            &whole(started.elapsed().as_secs_f64() / 60.0),
            &whole(memory_mib(&app.processes)),
            &most[0][1],
            &whole(bytes),
        ]);
    }
    app.audit_as("paid", &sale, 600 * PER_SECOND).await.map(drop)
}
