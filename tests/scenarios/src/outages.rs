//! Holds stand still while no payment can be taken, and only then.

use harness::now_ms;

use crate::prelude::*;

const OUTAGE_MS: u64 = 2500;

/// `outage` must last for `OUTAGE_MS`, and leave the stack whole.
async fn defers_holds(outage: impl AsyncFnOnce(&mut Stack)) {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(2, &json!({})).await;
    let ann = sale.buyer("ann");
    let order = ann.win_one().await;
    eventually("the drain to watch", async || stack.failing_checks().await.is_empty()).await;
    let expires_ms = async || ms(&ann.poll(&order).insist().await.expires_at());
    let (began_ms, before_ms) = (now_ms(), expires_ms().await);
    assert!(before_ms >= ms(&order["pay_by"]) + 60_000);

    outage(&mut stack).await;
    eventually("the hold to be deferred", async || expires_ms().await >= before_ms + OUTAGE_MS as i64).await;
    // It counts from the last look before the outage.
    assert!(expires_ms().await - before_ms <= now_ms() - began_ms + 2000);
    assert_eq!(ann.poll(&order).await.expect(200), order);
    assert_eq!(sale.audited_units().await, [1, 1, 0]);
}

#[tokio::test]
async fn an_unreported_outage_of_mysql_defers_holds() {
    defers_holds(async |stack| {
        stack.mysql_proxy.set(Mode::Hang);
        sleep_ms(OUTAGE_MS).await;
        stack.mysql_proxy.set(Mode::Pass);
    })
    .await;
}

#[tokio::test]
async fn an_unreported_outage_of_http_defers_holds() {
    defers_holds(async |stack| {
        stack.http.clear();
        sleep_ms(OUTAGE_MS).await;
        stack.start_http().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn an_unreported_outage_of_everything_defers_holds() {
    defers_holds(async |stack| {
        stack.workers.clear();
        stack.http.clear();
        stack.redis.tell_all(&["FLUSHALL"]).await;
        sleep_ms(OUTAGE_MS).await;
        stack.launch().await;
    })
    .await;
}

#[tokio::test]
async fn an_unreported_outage_of_one_locked_sale_defers_holds() {
    defers_holds(async |stack| {
        stack.sql("BEGIN; SELECT id FROM stampede_sales FOR UPDATE; DO SLEEP(2.6); COMMIT").await;
    })
    .await;
}

#[tokio::test]
async fn an_unpaid_hold_ends_once_it_has_had_its_time() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({"grace_seconds": 0})).await;
    let ann = sale.buyer("ann");
    let order = sale.extend(&ann.win_one().await, &in_seconds(3.0)).await.expect(200);
    stack.mysql_proxy.set(Mode::Cut);
    ann.cancel(&order).await.refused(503, "unavailable");
    sleep_ms(OUTAGE_MS).await;
    stack.mysql_proxy.set(Mode::Pass);

    ann.sees(&order, "expired").await;
    assert!(now_ms() >= ms(&order["pay_by"]) + OUTAGE_MS as i64);
    assert_eq!(sale.audited_units().await, [1, 0, 0]);
}

#[tokio::test]
async fn the_quiet_between_a_schedulers_calls_is_no_outage() {
    let stack = Plan::new().await.start_bare().await;
    stack.api.admin("POST", "/migrate").insist().await.expect(200);
    let sale = stack.open_sale(1, &json!({"hold_seconds": 1, "grace_seconds": 0})).await;
    sale.sell_to(0..1).await;
    let status_after_a_call = async || {
        stack.api.admin("POST", "/drain").insist().await.expect(200);
        sale.orders().await.pop().unwrap_or_default()["status"].take()
    };
    eventually("the order", async || status_after_a_call().await.is_string()).await;
    sleep_ms(OUTAGE_MS).await;
    assert_eq!(status_after_a_call().await, "expired");
}

#[tokio::test]
async fn an_unreported_outage_that_one_drain_alone_sees_keeps_no_hold_alive() {
    let mut plan = Plan::new().await;
    let sighted = plan.0.app.clone();
    plan.0.app.watch(&[harness::free_port()]);
    let mut stack = plan.start().await;
    let sale = stack.open_sale(1, &json!({"hold_seconds": 1, "grace_seconds": 0})).await;
    let (ann, order) = (sale.buyer("ann"), sale.buyer("ann").win_one().await);
    sleep_ms(OUTAGE_MS).await;
    assert_eq!(ann.poll(&order).await.expect(200)["status"], "confirmed");

    stack.app = sighted;
    stack.add_second_drain().await;
    ann.sees(&order, "expired").await;
}
