//! Limits for each buyer, each address and the whole sale, shared by all processes.

use std::time::Instant;

use harness::{programs, sale::Buyer};

use std::sync::atomic::{AtomicI64, Ordering};

use crate::prelude::*;

async fn buy_from(buyer: &Buyer, forwarded_for: &str) -> Reply {
    let request = buyer.purchase(&buyer.token().await).header("spin-client-addr", "203.0.113.9:1");
    request.header("x-forwarded-for", forwarded_for).await
}

#[tokio::test]
async fn a_repeat_is_refused_for_as_long_as_retry_after_says() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(10, &json!({"per_buyer_limit": 9, "limits": {"repeat_seconds": 600}})).await;
    let ann = sale.buyer("ann");
    let url = ann.token().await;
    ann.purchase(&url).await.expect(202);
    let refusal = ann.try_to_buy().await;
    refusal.refused(429, "too_fast");
    assert!((570..=600).contains(&refusal.header("retry-after").parse().unwrap()));
    ann.purchase(&url).await.expect(200);

    sale.edit(&json!({"limits": {"repeat_seconds": 2.5}})).await;
    sleep_ms(1000 * ann.try_to_buy().await.header("retry-after").parse().unwrap_or(0)).await;
    ann.try_to_buy().await.expect(202);
}

#[tokio::test]
async fn a_buyer_who_keeps_letting_holds_lapse_is_stopped() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(10, &json!({})).await;
    let ann = sale.buyer("ann");
    sale.cancel(&ann.win_one().await).await.expect(200);
    for _ in 0..2 {
        ann.cancel(&ann.win_one().await).await.expect(200);
    }
    sale.edit(&json!({"hold_seconds": 1, "grace_seconds": 0})).await;
    ann.sees(&ann.try_to_buy().await.expect(202), "expired").await;

    ann.try_to_buy().await.refused(409, "limit_reached");
    stack.redis.tell_all(&["FLUSHALL"]).await;
    ann.try_to_buy().await.refused(409, "limit_reached");
}

#[tokio::test]
async fn a_forwarding_header_counts_only_through_a_trusted_proxy() {
    let limits = json!({"limits": {"per_address_per_second": 0.01}});
    let direct = Stack::start().await;
    let sale = direct.open_sale(10, &limits).await;
    buy_from(&sale.buyer(1), "192.0.2.1").await.expect(202);
    buy_from(&sale.buyer(2), "192.0.2.2").await.refused(429, "too_fast");

    let proxied = Plan::new().await.set("trusted_proxies", "10.0.0.0/8, 127.0.0.1").start().await;
    let sale = proxied.open_sale(10, &limits).await;
    for (buyer, (forwarded_for, status)) in [
        ("192.0.2.1", 202),
        ("192.0.2.2", 202),
        ("192.0.2.3, 192.0.2.1, 10.1.1.1", 429),
        ("2001:db8:0:1::1", 202),
        ("2001:db8:0:1:ffff::2", 429),
        ("2001:db8:0:2::1", 202),
    ]
    .into_iter()
    .enumerate()
    {
        buy_from(&sale.buyer(buyer), forwarded_for).await.expect(status);
    }
}

#[tokio::test]
async fn only_accepted_purchases_use_the_bucket() {
    let stack = Stack::start().await;
    let limits = json!({"per_second": 0.003, "burst": 5, "wait_ms": 5000});
    let sale = stack.open_sale(0, &json!({"items": [item("41", 0), item("42", 100)], "limits": limits})).await;
    let (ann, choice) = (sale.buyer("ann"), json!({"sku": "42"}));
    ann.win(&choice).await;
    crowd(50, async |_| ann.try_for(&choice).await.refused(409, "limit_reached")).await;
    crowd(50, async |buyer| sale.buyer(buyer).try_for(&json!({"sku": "41"})).await.refused(409, "sold_out")).await;

    let replies = crowd(50, async |buyer| sale.buyer(buyer).try_for(&choice).await).await;
    assert_eq!(wins(&replies), 4);
    for refusal in replies.iter().filter(|reply| !is_win(reply)) {
        refusal.refused(429, "too_busy");
        assert!((270..=329).contains(&refusal.header("retry-after").parse().unwrap()));
    }
}

#[tokio::test]
async fn a_purchase_waits_for_the_bucket_only_when_the_wait_is_short() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(100, &json!({"limits": {"per_second": 0.3, "wait_ms": 4000}})).await;
    let tokens = crowd(6, async |buyer| (sale.buyer(buyer), sale.buyer(buyer).token().await)).await;

    let started = Instant::now();
    let replies = join_all(tokens.iter().map(|(buyer, url)| buyer.purchase(url).into_future())).await;
    assert_eq!(wins(&replies), 2);
    assert!(started.elapsed().as_millis() >= 3300);
}

#[tokio::test]
async fn windows_and_limits_follow_the_clock_of_redis() {
    let mut stack = Stack::start().await;
    stack.http.clear();
    for (port, skew) in stack.api.ports.clone().into_iter().zip(["+300s", "-300s"]) {
        let mut app = stack.app.clone();
        app.wrapper = vec![programs::FAKETIME.path().unwrap(), "-f".into(), skew.into()];
        app.environment.push(("DONT_FAKE_MONOTONIC", "1".into()));
        stack.http.insert(port, app.start_http(port).await.unwrap());
    }
    let doctor = stack.api.admin("GET", "/doctor").await.expect(200);
    assert!(
        doctor["checks"].as_array().unwrap().iter().any(|check| check["name"] == "redis_clock" && check["ok"] == false)
    );

    let mut sale = stack.open_sale(100, &json!({"starts_at": in_seconds(200.0)})).await;
    crowd(10, async |buyer| sale.buyer(buyer).ask_token().await.refused(409, "not_started")).await;
    let limits = json!({"per_second": 0.01, "burst": 3});
    sale.edit(&json!({"starts_at": in_seconds(-5.0), "ends_at": in_seconds(200.0), "limits": limits})).await;
    let replies = crowd(21, async |buyer| sale.buyer(buyer).try_to_buy().await).await;
    assert_eq!((wins(&replies), replies.iter().filter(|reply| reply.code() == "too_busy").count()), (3, 18));
}

#[tokio::test]
async fn the_crowd_sends_no_query_to_mysql() {
    let mut stack = Stack::start().await;
    let (sale, absent) = (stack.open_sale(10, &json!({})).await, Sale::draft(&stack.api, "absent", 0));
    let ann = sale.buyer("ann");
    let order = ann.win_one().await;
    stack.workers.clear();
    stack.stop_ticker();
    // Instances say goodbye to MySQL as they end.
    stack.http.clear();
    stack.start_http().await.unwrap();

    let (before, unknown) = (stack.mysql_proxy.bytes_sent(), json!({"id": "0".repeat(32)}));
    let kinds = [
        (stack.api.get("/api/sales"), 200),
        (stack.api.get(&sale.path("")), 200),
        (ann.ask_token(), 201),
        (ann.poll(&order), 200),
        (ann.request("GET", "/orders"), 200),
        (stack.api.get(&absent.path("")), 404),
        (absent.buyer("ann").ask_token(), 404),
    ];
    crowd(30_000, async |turn| drop(kinds[turn % 7].0.clone().insist().await.expect(kinds[turn % 7].1))).await;
    assert_eq!(stack.mysql_proxy.bytes_sent(), before);

    // Orders that do not exist cost a few queries a second, however many ask.
    let (queries, began_ms) = (std::sync::Arc::new(AtomicI64::new(0)), harness::now_ms());
    let counted = queries.clone();
    let _never_sprung = stack.mysql_proxy.trap(Snare::Delay, move |request| {
        counted.fetch_add(holding("drop")(request).into(), Ordering::Relaxed);
        false
    });
    crowd(5000, async |_| ann.poll(&unknown).insist().await.refused(404, "order_not_found")).await;
    ann.cancel(&unknown).insist().await.refused(404, "order_not_found");
    assert!((1..=(harness::now_ms() - began_ms) / 200 + 1).contains(&queries.load(Ordering::Relaxed)));
}
