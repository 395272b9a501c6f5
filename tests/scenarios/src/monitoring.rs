//! Metrics, logs and the doctor.

use std::fs;

use harness::{free_port, process::Process, programs, root};

use crate::prelude::*;

async fn failing_checks(stack: &Stack) -> Vec<String> {
    stack.failing_checks().await.iter().map(|check| text(&check["name"]).into()).collect()
}

#[tokio::test]
async fn prometheus_scrapes_the_metrics_and_raises_the_shipped_alerts() {
    let shop = Receiver::start().await.unwrap();
    shop.answer_with(Some(500));
    let mut stack = Plan::new().await.webhooks_to(&shop).start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    sale.buyer("ann").win_one().await;
    sale.buyer("ann").try_to_buy().await.refused(409, "limit_reached");
    stack.stop_drain(&sale).await;
    sale.sell_to(0..3).await;

    let (folder, port) = (stack.folder(), free_port());
    let shipped = fs::read_to_string(root("deploy/prometheus/prometheus.yml")).unwrap();
    fs::write(
        folder.join("prometheus.yml"),
        shipped.replace("3000", &stack.api.ports[0].to_string()).replace("5s", "1s"),
    )
    .unwrap();
    fs::copy(root("deploy/prometheus/alerts.yml"), folder.join("alerts.yml")).unwrap();
    fs::write(folder.join("admin_token"), &stack.api.admin_token).unwrap();
    let mut command = programs::PROMETHEUS.command().unwrap();
    command.arg(format!("--web.listen-address=127.0.0.1:{port}")).current_dir(folder);
    let _prometheus = Process::start(&mut command, Some(&folder.join("prometheus.log"))).unwrap();

    let prometheus = stack.api.only(port);
    for (query, expected) in [
        ("stampede_purchases_total{outcome='accepted',sale='drop'}", "4"),
        ("stampede_purchases_total{outcome='limit_reached'}", "1"),
        ("stampede_units{state='available'}", "6"),
        ("stampede_backlog_claims", "3"),
        ("stampede_deliveries{status='failed'}", "1"),
        ("sum(stampede_store_up)", "2"),
        ("ALERTS{alertname='StampedeBacklogOld'}", "1"),
        ("ALERTS{alertname='StampedeDeliveriesFailing'}", "1"),
    ] {
        let ask =
            prometheus.request("POST", "/api/v1/query").header("content-type", "application/x-www-form-urlencoded");
        let ask = ask.body(format!("query={query}"));
        eventually(query, async || ask.clone().await.json["data"]["result"][0]["value"][1] == expected).await;
    }

    stack.mysql_proxy.set(Mode::Cut);
    let metrics = stack.api.admin("GET", "/metrics").await;
    assert!(metrics.text().contains(r#"store_up{store="mysql"} 0"#) && metrics.text().contains("backlog_claims{"));
}

#[tokio::test]
async fn each_notable_event_is_one_line_of_json() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(500, &json!({})).await;
    crowd(500, async |buyer| sale.buyer(buyer).try_to_buy().await).await;
    stack.redis.tell_all(&["FLUSHALL"]).await;
    sale.audited_units().await;

    eventually("the log", async || stack.log().matches("gate_open").count() == 2).await;
    let log = stack.log();
    let lines: Vec<Value> =
        log.lines().filter(|line| line.starts_with('{')).map(|line| line.parse().unwrap()).collect();
    assert!(lines.len() < 50 && lines.iter().all(|line| ms(&line["time"]) > 0 && line["level"].is_string()));
    assert!(lines.iter().any(|line| line["event"] == "gate_recovering" && line["cause"] == "the gate is missing"));
    assert!(["admin_token", "buyer_secret", "mysql_url"].iter().all(|name| !log.contains(&stack.app.variables[name])));
}

#[tokio::test]
async fn the_doctor_passes_a_sound_set_up_and_finds_each_fault_of_its_stores() {
    let mut stack = Stack::start().await;
    eventually("a clean bill", async || failing_checks(&stack).await.is_empty()).await;

    stack.redis.nodes.last().unwrap().server.ask::<()>(&["CONFIG", "SET", "appendonly", "no"]).await.unwrap();
    stack.redis.tell_all(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]).await;
    stack.sql("DELETE FROM stampede_migrations").await;
    let has_workers = !std::mem::take(&mut stack.workers).is_empty();
    let heartbeats = ["drain_heartbeat", "notify_heartbeat"].into_iter().filter(|_| has_workers);
    let expected: Vec<_> =
        ["redis_persistence", "redis_eviction"].into_iter().chain(heartbeats).chain(["migrations"]).collect();
    eventually("every fault", async || {
        let failing = failing_checks(&stack).await;
        expected.iter().all(|name| failing.iter().any(|failed| failed == name))
    })
    .await;
}

#[tokio::test]
async fn the_doctor_finds_each_fault_in_the_variables() {
    let plan = Plan::new().await.set("guest_sign_in", "TRUE").set("trusted_proxies", "my-proxy");
    let stack = plan
        .set("mysql_allow", "mysql://127.0.0.1:3306/shop")
        .set("webhook_url", "https://shop.example")
        .start_bare()
        .await;
    let failing = failing_checks(&stack).await;
    for name in ["mysql", "allow_lists", "webhooks", "trusted_proxies", "guest_sign_in"] {
        assert!(failing.iter().any(|failed| failed == name), "{name} is not among {failing:?}");
    }
    assert!(!stack.log().contains(stack.mysql_url.split(['@', ':']).nth(2).unwrap()));
}

#[tokio::test]
async fn the_doctor_finds_a_mysql_that_does_not_sync() {
    let folder = harness::scratch().unwrap();
    let mut mysql = harness::mysql::MysqlServer::new(&folder.path().join("mysql"), &harness::random_secret()).unwrap();
    mysql.settings.push("--innodb-flush-log-at-trx-commit=2".into());
    mysql.start().await.unwrap();
    let redis = harness::redis_group::RedisGroup::single(folder.path()).await.unwrap();
    let stack = Plan::on(folder, redis, Some(&mysql)).await.start_bare().await;
    assert!(failing_checks(&stack).await.contains(&"mysql_durability".into()));
}
