//! A store's clock steps. To a store that is the same as if every time that it holds had moved the other way.

use crate::prelude::*;

const STEP_MS: i64 = 3_600_000;

#[tokio::test]
async fn no_limit_waits_for_a_clock_that_has_stepped_back() {
    let stack = Stack::start().await;
    let limits = json!({"per_second": 1, "per_address_per_second": 1, "repeat_seconds": 1});
    let sale = stack.open_sale(9, &json!({"per_buyer_limit": 9, "limits": limits})).await;
    let ann = sale.buyer("ann");
    ann.win_one().await;

    let later = harness::now_ms() + STEP_MS;
    for rate in ["sale", "from 127.0.0.1"] {
        stack.redis.ask::<()>(&["HSET", &sale.key("rates"), rate, &later.to_string()]).await;
    }
    stack.redis.ask::<()>(&["PEXPIREAT", &sale.key("rates"), &later.to_string()]).await;
    let last_purchase = format!(
        "local fields = {{cmsgpack.unpack(redis.call('HGET', KEYS[1], 'ann'))}} fields[5] = {later} \
         redis.call('HSET', KEYS[1], 'ann', cmsgpack.pack(unpack(fields)))"
    );
    stack.redis.eval(&sale.key("buyers"), &last_purchase).await;
    ann.try_to_buy().await.expect(202);
}

#[tokio::test]
async fn no_lease_or_heartbeat_outlives_a_clock_that_has_stepped_back() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    stack.workers.clear();
    let timers = ["drain", "drain_rung", "swept"].map(|name| format!("stampede:{{_}}:{name}"));
    for timer in timers.iter().chain([&sale.key("lease")]) {
        stack.redis.ask::<()>(&["SET", timer, "gone", "PX", &STEP_MS.to_string()]).await;
    }
    stack.start_workers();
    sale.buyer("ann").win_one().await;
}

#[tokio::test]
async fn an_unreported_outage_is_what_a_step_forward_counts_as() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({"hold_seconds": 600})).await;
    let order = sale.buyer("ann").win_one().await;
    stack.stop_drain(&sale).await;
    stack
        .sql(&format!(
            "BEGIN; UPDATE stampede_sales SET next_expiry_ms = next_expiry_ms - {STEP_MS}, \
             recovered_ms = recovered_ms - {STEP_MS}; UPDATE stampede_orders SET hold_ends_ms = hold_ends_ms - {STEP_MS}; \
             UPDATE stampede_attendance SET attended_ms = attended_ms - {STEP_MS}; COMMIT"
        ))
        .await;
    stack.resume_drain(&sale).await;

    let read = || sale.admin("GET", &format!("/orders/{}", text(&order["id"])));
    eventually("the hold to be deferred", async || ms(&read().await.expires_at()) > ms(&order["pay_by"])).await;
    assert_eq!(read().await.expect(200), order);
}
