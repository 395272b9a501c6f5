//! A line of a million: joining, the shuffle, and polling.

use std::time::Instant;

use anyhow::Result;
use crowd::MINIMAL;
use crowd::load::Load;
use harness::{sale::in_seconds, sleep_ms};
use serde_json::json;

use crate::{
    report::{row, table, whole},
    rig::Rig,
    slow_log::{longest_call_ms, reset_slow_log},
};

const ENTRANTS: usize = 1_000_000;
const SAMPLE: usize = 40_000;
const STOCK: usize = 10_000;

pub async fn line(rig: &Rig) -> Result<()> {
    table("A line of 1,000,000 for 10,000 units", &["Step", "Figure"]);
    let app = rig.stampede(|_| {}).await?;
    let (plain, crowd) = app.open_sale("plain", SAMPLE).await;
    let purchases = Load::of(SAMPLE).send(&app.target, &crowd.with_tokens(0..SAMPLE, MINIMAL).await?).await.all_ok()?;
    row(&["Purchases a second, in a sale with no line", &whole(purchases.per_second())]);
    plain.drained().await;

    let (mut sale, crowd) = app.open_sale("drop", STOCK).await;
    sale.edit(&json!({"starts_at": in_seconds(3600.0), "line": {"turn_seconds": 600}})).await;
    let requests = |method, buyers| {
        crowd.sign_in(buyers).iter().map(|buyer| crowd.request(method, "/line", buyer)).collect::<Vec<_>>()
    };
    reset_slow_log(rig).await?;
    let joins = Load::of(ENTRANTS).send(&app.target, &requests("POST", 0..ENTRANTS)).await.all_ok()?;
    row(&["Joins a second", &whole(joins.per_second())]);
    row(&["Longest Redis call while they join, ms", &longest_call_ms(rig).await?]);
    sale.drained().await;

    reset_slow_log(rig).await?;
    let started = Instant::now();
    sale.edit(&json!({"starts_at": in_seconds(0.0)})).await;
    while sale.admin("GET", "").await.json["line_counts"]["admitted"] != STOCK {
        sleep_ms(20).await;
    }
    row(&["Seconds to shuffle and give the first 10,000 turns", &format!("{:.1}", started.elapsed().as_secs_f64())]);
    row(&["Longest Redis call meanwhile, ms", &longest_call_ms(rig).await?]);
    let polls = Load::of(SAMPLE).send(&app.target, &requests("GET", 0..SAMPLE)).await.all_ok()?;
    row(&["Polls a second", &whole(polls.per_second())]);
    app.audit(&sale, 0).await.map(drop)
}
