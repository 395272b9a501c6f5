//! Buyers, payments, cancellations, expiries and restocks, while the parts are killed, frozen and rolled back.
//!
//! A seed fixes the faults and each actor's choices, though not how they interleave.
//! `STAMPEDE_SEEDS=1-200` runs more than the few that CI does.

mod checker;
mod faults;
mod history;
mod money;
mod shop;
mod workload;

use std::{cell::Cell, env};

use harness::{mysql::MysqlServer, random_secret, redis_group::RedisGroup, scratch};
use rand::{SeedableRng, rngs::StdRng};

use self::{faults::Harm, history::History};
use crate::prelude::*;

#[tokio::test]
async fn every_reply_agrees_with_the_final_ledger() {
    let seeds = env::var("STAMPEDE_SEEDS").unwrap_or("1-3".into());
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let folder = scratch().unwrap();
    let mut mysql = MysqlServer::new(folder.path(), &random_secret()).unwrap();
    mysql.start().await.unwrap();
    for seed in first.parse().unwrap()..=last.parse().unwrap() {
        println!("seed {seed}: {}", run(seed, &mut mysql).await);
    }
}

async fn run(seed: u64, mysql: &mut MysqlServer) -> String {
    let (folder, shop) = (scratch().unwrap(), Receiver::start().await.unwrap());
    let redis = RedisGroup::single(folder.path()).await.unwrap();
    let mut plan = Plan::on(folder, redis, Some(mysql)).await.webhooks_to(&shop);
    if let Some(manifest) = env::var_os("STAMPEDE_CONTROL") {
        plan.0.app.manifest = manifest.into();
    }
    let mut stack = plan.start().await;
    stack.add_second_drain().await;
    let (history, is_over, harm) = (History::default(), Cell::new(false), Harm::ALL[seed as usize % 3]);
    let mut sale = stack.open_sale(0, &workload::settings(seed % 4 == 3)).await;

    let wreak = async {
        eventually("trade to begin", async || !stack.sql("SELECT 1 FROM stampede_orders LIMIT 1").await.is_empty())
            .await;
        let faults = faults::wreak(&mut stack, mysql, (&shop, &history), harm, StdRng::seed_from_u64(seed)).await;
        is_over.set(true);
        faults
    };
    let (faults, stock) = join(wreak, workload::run(&sale, seed, &history, &is_over)).await;

    sale.edit(&json!({"paused": true, "items": [item("a", stock), item("b", stock)]})).await;
    eventually("every hold to end", async || sale.audited_units().await[1] == 0).await;
    workload::repeat_every_attempt(&history).await;
    eventually("every event to arrive", async || {
        // It may lose a deadlock with the notifier, and is then simply tried again.
        let hurry = "UPDATE stampede_events SET next_attempt_ms = 1 WHERE next_attempt_ms IS NOT NULL";
        drop(harness::mysql::run(&stack.mysql_url, hurry).await);
        stack.sql("SELECT 1 FROM stampede_events WHERE status <> 'delivered' LIMIT 1").await.is_empty()
    })
    .await;

    let ledger = checker::Ledger::read(&stack).await;
    let mut breaches = checker::check(&ledger, &history, &shop, harm, sale.available().await);
    breaches.extend(money::check(&ledger, &history));
    assert!(breaches.is_empty(), "seed {seed} broke a promise under {faults:?}:\n{}", breaches.join("\n"));
    let (replies, orders) = (history.replies.borrow().len(), ledger.orders.len());
    format!("{replies} replies, {orders} orders, {}, {faults:?}", money::summary(&ledger, &history))
}
