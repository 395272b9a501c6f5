//! What the workers do by themselves: expiry and webhooks.

use std::ops::Range;

use anyhow::{Result, ensure};
use crowd::Crowd;
use futures::future::join;
use harness::{mysql, receiver::Receiver, sale::Sale};

use crate::{
    report::{row, table, whole},
    rig::{Rig, Stampede, seconds_until, until},
    slow_log::{longest_call_ms, reset_slow_log},
};

const HOLDS: usize = 100_000;
const EVENTS: usize = 20_000;

pub async fn background(rig: &Rig) -> Result<()> {
    table("Background work", &["Job", "Seconds", "Each second", "Longest Redis call, ms"]);
    let show = async |name: &str, count: usize, seconds: f64| {
        row(&[name, &format!("{seconds:.1}"), &whole(count as f64 / seconds), &longest_call_ms(rig).await?]);
        anyhow::Ok(())
    };

    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", HOLDS).await;
    doom_holds(&app, &sale, &crowd, 0..HOLDS).await?;
    reset_slow_log(rig).await?;
    show("100,000 holds expire together", HOLDS, seconds_to_expire(rig, &app, &sale, HOLDS).await?).await?;
    app.audit(&sale, 0).await?;
    drop(app);

    let shop = Receiver::start().await?;
    let app = rig.stampede(|app| app.send_webhooks(&shop.url)).await?;
    let (sale, crowd) = app.open_sale("drop", EVENTS).await;
    reset_slow_log(rig).await?;
    let started = app.buy_in_bulk(&sale, &crowd, 0..EVENTS).await?;
    show("20,000 bulk orders commit with their events", EVENTS, started.elapsed().as_secs_f64()).await?;
    until(&app.mysql_url, "SELECT MAX(next_attempt_ms) IS NULL FROM stampede_events").await?;
    ensure!(shop.count() >= EVENTS, "only {} webhooks arrived", shop.count());
    show("and their webhooks are delivered", EVENTS, started.elapsed().as_secs_f64()).await
}

/// Gives holds expired and webhooks delivered, each a second. The shop must want `order.expired` and nothing else.
pub async fn rates(
    rig: &Rig,
    app: &Stampede,
    (sale, crowd): (&Sale, &Crowd),
    shop: &Receiver,
    buyers: Range<usize>,
) -> Result<[f64; 2]> {
    let count = buyers.len();
    // The outbox is as long as if every order had raised an event.
    let fill_outbox = "INSERT INTO stampede_events (created_ms, sale, type, body, status) \
                       SELECT created_ms, sale, 'order.confirmed', '{}', 'delivered' FROM stampede_orders";
    mysql::run(&app.mysql_url, fill_outbox).await?;
    doom_holds(app, sale, crowd, buyers).await?;
    let delivery = async {
        seconds_until("the first webhook", async || Ok(shop.count() > 0)).await?;
        seconds_until("the last webhook", async || Ok(shop.count() >= count)).await
    };
    let (expiry, delivery) = app.with_scheduler(join(seconds_to_expire(rig, app, sale, count), delivery)).await;
    Ok([count as f64 / expiry?, count as f64 / delivery?])
}

/// No sale confirms so many in one moment, so the ends of their holds are moved together.
async fn doom_holds(app: &Stampede, sale: &Sale, crowd: &Crowd, buyers: Range<usize>) -> Result<()> {
    let newest = format!("WHERE sale = '{}' ORDER BY sequence DESC LIMIT {}", sale.id, buyers.len());
    app.buy_in_bulk(sale, crowd, buyers).await?;
    app.with_scheduler(sale.drained()).await;
    mysql::run(&app.mysql_url, &format!("UPDATE stampede_orders SET hold_ends_ms = 1 {newest}")).await.map(drop)
}

async fn seconds_to_expire(rig: &Rig, app: &Stampede, sale: &Sale, holds: usize) -> Result<f64> {
    let available = sale.available().await + holds as i64;
    mysql::run(&app.mysql_url, &format!("UPDATE stampede_sales SET next_expiry_ms = 1 WHERE id = '{}'", sale.id))
        .await?;
    // The drain knows of a real end in advance. Of this one it would hear only at its next sweep.
    rig.redis.ask::<()>(&["SADD", "stampede:{_}:wanted", &sale.id]).await?;
    seconds_until("the holds to expire", async || Ok(sale.available().await >= available)).await
}
