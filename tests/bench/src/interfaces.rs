//! Every interface, at small and large sizes. No cost may grow faster than its job.

use std::time::Instant;

use anyhow::{Result, ensure};
use harness::{
    app::App,
    receiver::Receiver,
    sale::{Sale, crowd as many, text},
    sleep_ms,
};
use serde_json::json;

use crate::{
    crowd::MINIMAL,
    load::{Load, bearer},
    report::{row, table, whole},
    rig::{Rig, Stampede, until},
};

const SAMPLE: usize = 20_000;
const SECONDS_EACH: u64 = 3;

pub async fn interfaces(rig: &Rig) -> Result<()> {
    for (orders, sales, is_portable) in [(1_000_000, 1, false), (1000, 1, false), (1000, 1000, false), (1000, 1, true)]
    {
        let edition = if is_portable { "portable" } else { "standard" };
        let title = format!("Orders: {orders}. Sales: {sales}. The {edition} edition, with instances held to 64 MiB");
        table(&title, &["Interface", "Figure"]);
        let adjust = |app: &mut App| {
            if is_portable {
                app.make_portable();
            }
            app.flags.extend(["--max-instance-memory".into(), (64 << 20).to_string()]);
        };
        measure(rig, &rig.stampede(adjust).await?, orders, sales).await?;
    }
    Ok(())
}

async fn measure(rig: &Rig, app: &Stampede, orders: usize, sales: usize) -> Result<()> {
    many(sales - 1, async |number| Sale::draft(&app.api, &format!("other-{number}"), 10).create().await).await;
    let (sale, crowd) = app.open_sale("drop", 2_000_000).await;
    let started = Instant::now();
    let bulk = crowd.bulk(0..orders);
    Load::of(bulk.len()).over(2).send(&app.target, &bulk).await.all_ok()?;
    app.committed(&sale, orders).await?;
    row(&["Bulk purchase, committed/s", &whole(orders as f64 / started.elapsed().as_secs_f64())]);
    whole_sale_jobs(rig, &sale, orders).await?;

    let page = sale.admin("GET", &format!("/orders?limit=1000&after={}", orders - 1000)).await.expect(200);
    let (held, buyers) = (page["data"].as_array().cloned().unwrap_or_default(), crowd.sign_in(orders - 1000..orders));
    let owner = |order: &serde_json::Value| bearer(&sale.buyer(text(&order["buyer"])).jwt);
    let pay = |order: &serde_json::Value| {
        crowd.admin(
            "POST",
            &format!("/orders/{}/pay", text(&order["id"])),
            &json!({"payment_id": order["id"]}).to_string(),
        )
    };
    let wide = Load::of(SAMPLE).within(SECONDS_EACH);
    for (name, load, requests) in [
        ("Page/s", wide, vec![app.target.request("GET", "/sales/drop", "Accept-Encoding: br\r\n", "")]),
        ("Sale list/s", wide, vec![app.target.request("GET", "/api/sales", "", "")]),
        ("Status/s", wide, vec![crowd.request("GET", "", "")]),
        ("Token/s", wide, buyers.iter().map(|buyer| crowd.request("POST", "/tokens", buyer)).collect()),
        (
            "Poll/s",
            wide,
            held.iter()
                .map(|order| crowd.request("GET", &format!("/orders/{}", text(&order["id"])), &owner(order)))
                .collect(),
        ),
        (
            "Order list, pages of 100/s",
            wide.over(8),
            vec![crowd.admin("GET", &format!("/orders?after={}", orders / 2), "")],
        ),
        ("Payment/s", Load::of(held.len()).over(32), held.iter().map(pay).collect()),
        ("Purchase/s", wide, crowd.with_tokens(orders..orders + SAMPLE, MINIMAL).await?),
    ] {
        row(&[name, &whole(load.send(&app.target, &requests).await.all_ok()?.per_second())]);
    }
    app.api.admin("POST", "/drain").await.expect(200);
    sale.settled().await;
    Ok(())
}

async fn whole_sale_jobs(rig: &Rig, sale: &Sale, orders: usize) -> Result<()> {
    for (name, method, path) in
        [("Rebuild, s", "POST", "/rebuild"), ("Export, s", "GET", "/orders?format=csv"), ("Audit, s", "GET", "/audit")]
    {
        reset_slow_log(rig).await?;
        let started = Instant::now();
        let reply = sale.admin(method, path).await;
        row(&[name, &format!("{:.2}", started.elapsed().as_secs_f64())]);
        row(&["and its longest Redis call, ms", &longest_call_ms(rig).await?]);
        let is_right =
            reply.json["ok"] == true || reply.json["held"] == orders || reply.text().lines().count() == orders + 1;
        ensure!(reply.status == 200 && is_right, "{path} went wrong: {} {}", reply.status, reply.json);
    }
    Ok(())
}

pub async fn background(rig: &Rig) -> Result<()> {
    const HOLDS: usize = 100_000;
    table("Background work", &["Job", "Seconds", "Each second", "Longest Redis call, ms"]);
    let show = async |name: &str, count: usize, started: Instant| {
        let seconds = started.elapsed().as_secs_f64();
        row(&[name, &format!("{seconds:.1}"), &whole(count as f64 / seconds), &longest_call_ms(rig).await?]);
        anyhow::Ok(())
    };

    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", HOLDS).await;
    Load::of(HOLDS / 1000).over(2).send(&app.target, &crowd.bulk(0..HOLDS)).await.all_ok()?;
    app.committed(&sale, HOLDS).await?;
    // No sale confirms this many in one moment, so their ends are moved together.
    harness::mysql::run(&app.mysql_url, "UPDATE stampede_orders SET hold_ends_ms = 1").await?;
    sleep_ms(3000).await;
    reset_slow_log(rig).await?;
    let started = Instant::now();
    harness::mysql::run(&app.mysql_url, "UPDATE stampede_sales SET next_expiry_ms = 1").await?;
    while sale.available().await < HOLDS as i64 {
        sleep_ms(20).await;
    }
    show("100,000 holds expire together", HOLDS, started).await?;
    app.audit(&sale, 0).await?;
    drop(app);

    let shop = Receiver::start().await?;
    let app = rig.stampede(|app| app.send_webhooks(&shop.url)).await?;
    let (sale, crowd) = app.open_sale("drop", SAMPLE).await;
    reset_slow_log(rig).await?;
    let measured = Load::of(SAMPLE / 1000).over(2).send(&app.target, &crowd.bulk(0..SAMPLE)).await.all_ok()?;
    app.committed(&sale, SAMPLE).await?;
    show("20,000 bulk orders commit with their events", SAMPLE, measured.started).await?;
    until(&app.mysql_url, "SELECT MAX(next_attempt_ms) IS NULL FROM stampede_events").await?;
    ensure!(shop.count() >= SAMPLE, "only {} webhooks arrived", shop.count());
    show("and their webhooks are delivered", SAMPLE, measured.started).await
}

pub async fn reset_slow_log(rig: &Rig) -> Result<()> {
    rig.redis.ask::<()>(&["CONFIG", "SET", "slowlog-log-slower-than", "500", "slowlog-max-len", "20000"]).await?;
    Ok(rig.redis.ask(&["SLOWLOG", "RESET"]).await?)
}

/// By the clock, so it includes any time for which the system ran something else.
pub async fn longest_call_ms(rig: &Rig) -> Result<String> {
    let calls: Vec<Vec<harness::redis_server::Value>> = rig.redis.ask(&["SLOWLOG", "GET", "-1"]).await?;
    let micros =
        calls.iter().map(|call| if let harness::redis_server::Value::Int(micros) = call[2] { micros } else { 0 });
    Ok(micros.max().map_or("under 0.5".into(), |micros| format!("{:.1}", micros as f64 / 1000.0)))
}
