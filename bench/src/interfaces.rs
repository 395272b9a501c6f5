//! Every interface, at small and large sizes. No cost may grow faster than its job.

use std::time::Instant;

use anyhow::{Result, ensure};
use crowd::MINIMAL;
use crowd::load::{Load, bearer};
use harness::{
    app::App,
    receiver::Receiver,
    sale::{Sale, crowd as many, in_seconds, text},
};
use serde_json::{Value, json};

use crate::{
    background,
    report::{row, table, whole},
    rig::{Rig, Stampede},
    slow_log::{longest_call_ms, reset_slow_log},
};

const SAMPLE: usize = 20_000;
const EXPIRIES: usize = 5000;
const EDITS: usize = 100;
const SECONDS_EACH: u64 = 3;

pub async fn interfaces(rig: &Rig) -> Result<()> {
    for (orders, sales, is_portable) in [(1000, 1, false), (1000, 1000, false), (1_000_000, 1, false), (1000, 1, true)]
    {
        let edition = if is_portable { "portable" } else { "standard" };
        let title = format!("Orders: {orders}. Sales: {sales}. The {edition} edition, with instances held to 64 MiB");
        table(&title, &["Interface", "Figure"]);
        let shop = Receiver::start().await?;
        let adjust = |app: &mut App| {
            app.set("webhook_events", "order.expired").send_webhooks(&shop.url);
            if is_portable {
                app.make_portable();
            }
            app.environment.push(("SPIN_MAX_INSTANCE_MEMORY", (64 << 20).to_string().into()));
        };
        measure(rig, &rig.stampede(adjust).await?, &shop, orders, sales).await?;
    }
    Ok(())
}

async fn measure(rig: &Rig, app: &Stampede, shop: &Receiver, orders: usize, sales: usize) -> Result<()> {
    many(sales - 1, async |number| Sale::draft(&app.api, &format!("other-{number}"), 10).create().await).await;
    let (sale, crowd) = app.open_sale("drop", 2_000_000).await;
    let started = app.buy_in_bulk(&sale, &crowd, 0..orders).await?;
    row(&["Bulk purchase, committed/s", &whole(orders as f64 / started.elapsed().as_secs_f64())]);
    whole_sale_jobs(rig, &sale, orders).await?;

    let page = sale.admin("GET", &format!("/orders?limit=1000&after={}", orders - 1000)).await.expect(200);
    let (held, buyers) = (page["data"].as_array().cloned().unwrap_or_default(), crowd.sign_in(orders - 1000..orders));
    let owner = |order: &Value| bearer(&sale.buyer(text(&order["buyer"])).jwt);
    let pay = |order: &Value| {
        crowd.admin(
            "POST",
            &format!("/orders/{}/pay", text(&order["id"])),
            &json!({"payment_id": order["id"]}).to_string(),
        )
    };
    let (singly, listed) = held.split_at(held.len() / 2);
    let pay_all = |orders: &[Value]| {
        let payments = orders.iter().map(|order| json!({"order": order["id"], "payment_id": order["id"]}));
        crowd.admin("POST", "/payments", &json!({"payments": Vec::from_iter(payments)}).to_string())
    };
    let later = json!({"pay_by": in_seconds(5000.0)}).to_string();
    let extend = |order: &Value| crowd.admin("POST", &format!("/orders/{}/extend", text(&order["id"])), &later);
    let restock = |key: usize| {
        crowd.admin("POST", "/restock", &json!({"sku": "42", "add": 1, "key": key.to_string()}).to_string())
    };
    let patch = |title: usize| crowd.admin("PATCH", "", &json!({"title": title.to_string()}).to_string());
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
        ("Extension/s", Load::of(held.len()).over(32), held.iter().map(extend).collect()),
        ("Payment/s", Load::of(singly.len()).over(32), singly.iter().map(pay).collect()),
        ("Payment, lists of 100/s", Load::of(listed.len() / 100).over(1), listed.chunks(100).map(pay_all).collect()),
        ("Restock/s", Load::of(EDITS).over(1), (0..EDITS).map(restock).collect()),
        ("Patch/s", Load::of(EDITS).over(1), (0..EDITS).map(patch).collect()),
        ("Purchase/s", wide, crowd.with_tokens(orders..orders + SAMPLE, MINIMAL).await?),
    ] {
        row(&[name, &whole(load.send(&app.target, &requests).await.all_ok()?.per_second())]);
    }
    let buyers = orders + SAMPLE..orders + SAMPLE + EXPIRIES;
    let [expiries, webhooks] = background::rates(rig, app, (&sale, &crowd), shop, buyers).await?;
    row(&["Expiry, holds/s", &whole(expiries)]);
    row(&["Webhooks/s", &whole(webhooks)]);
    sale.audited_units().await;
    let started = Instant::now();
    sale.admin("DELETE", "?force=true").await.expect(204);
    row(&["Delete, s", &format!("{:.2}", started.elapsed().as_secs_f64())]);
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
