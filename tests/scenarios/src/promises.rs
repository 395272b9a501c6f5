//! The promises of the README, each under its own name.

use crate::prelude::*;

#[tokio::test]
async fn never_oversold() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    // The drain would mend the gate before the crowd came.
    stack.stop_all_upkeep(&sale).await;

    // The gate is told that there is ten times the stock, so only the ledger stands in the way.
    stack.redis.falsify_item(&sale, "stock", 100).await;
    stack.redis.ask::<()>(&["HSET", &sale.key("gate"), "left", "100"]).await;
    let replies = crowd(50, async |buyer| sale.buyer(buyer).try_to_buy().await).await;
    assert_eq!(wins(&replies), 50);

    stack.resume_drain(&sale).await;
    sale.drained().await;
    let orders = sale.orders().await;
    assert_eq!((with_status(&orders, "confirmed"), with_status(&orders, "rejected")), (10, 40));
    assert_eq!(orders[49]["reason"], "sold_out");
}

#[tokio::test]
async fn never_undersold() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(20, &json!({})).await;
    let cancelled = sale.buyer("ann").win_one().await;
    sale.cancel(&cancelled).await.expect(200);

    // Claims for all the stock are lost before they reach the ledger.
    stack.stop_drain(&sale).await;
    sale.sell_to(0..20).await;
    stack.redis.tell_all(&["FLUSHALL"]).await;
    stack.resume_drain(&sale).await;

    assert_eq!(sale.audited_units().await, [20, 0, 0]);
    assert_eq!(wins(&crowd(60, async |buyer| sale.buyer(buyer).try_to_buy().await).await), 20);
}

#[tokio::test]
async fn the_limit_holds() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({"per_buyer_limit": 2})).await;
    let (ann, bob) = (sale.buyer("ann"), sale.buyer("bob"));
    bob.win_one().await;
    ann.win(&json!({"quantity": 2})).await;
    ann.try_to_buy().await.refused(409, "limit_reached");

    stack.stop_all_upkeep(&sale).await;
    stack.redis.ask::<()>(&["HDEL", &sale.key("buyers"), "ann"]).await;
    let claim = ann.try_to_buy().await.expect(202);
    stack.resume_drain(&sale).await;
    assert_eq!(ann.sees(&claim, "rejected").await["reason"], "limit_reached");
}

#[tokio::test]
async fn one_token_one_order() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(100, &json!({"per_buyer_limit": 100})).await;
    let ann = sale.buyer("ann");
    let url = ann.token().await;

    let replies = crowd(200, async |_| ann.purchase(&url).insist().await).await;
    assert_eq!((wins(&replies), replies.iter().filter(|reply| reply.status == 202).count()), (200, 1));
    let orders: Vec<_> = replies.into_iter().map(|reply| reply.json).collect();
    assert_eq!(distinct(&orders, "id"), 1);

    ann.sees(&orders[0], "confirmed").await;
    stack.redis.tell_all(&["FLUSHALL"]).await;
    assert_eq!(ann.purchase(&url).insist().await.expect(200)["id"], orders[0]["id"]);
    assert_eq!(sale.audited_units().await, [99, 1, 0]);
}

#[tokio::test]
async fn confirmed_is_for_ever() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    let ann = sale.buyer("ann");
    let order = ann.win_one().await;

    stack.http.clear();
    stack.workers.clear();
    stack.redis.tell_all(&["FLUSHALL"]).await;
    stack.redis.kill();
    stack.redis.start().await;
    stack.start_workers();
    stack.start_http().await.unwrap();

    assert_eq!(ann.poll(&order).insist().await.expect(200), order);
    sale.buyer("bob").try_to_buy().await.refused(409, "all_held");
}

#[tokio::test]
async fn units_return_once_and_no_money_is_lost() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(40, &json!({})).await;
    let outcomes = crowd(40, async |buyer| {
        let buyer = sale.buyer(buyer);
        let order = buyer.win_one().await;
        join(sale.pay(&order, &buyer.id).insist(), buyer.cancel(&order).insist()).await
    })
    .await;

    let paid = outcomes.iter().filter(|(payment, _)| payment.status == 200).count();
    for (payment, cancellation) in &outcomes {
        match payment.status {
            200 => cancellation.refused(409, "conflict"),
            _ => (cancellation.expect(200), payment.refused(409, "hold_ended")).1,
        };
    }
    assert_eq!(sale.refunds().await.len(), 40 - paid);
    assert_eq!(sale.audited_units().await, [40 - paid as i64, 0, paid as i64]);
}

#[tokio::test]
async fn no_false_answer() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(2, &json!({})).await;
    // Redis must know the script already, or the lost reply would be its refusal to run it.
    sale.buyer("first").win_one().await;
    let ann = sale.buyer("the-unlucky-buyer");
    let url = ann.token().await;

    let proxy = &stack.redis.nodes[stack.redis.owner(&sale.key("gate")).await].proxy;
    drop(proxy.trap(Snare::LoseReply, is_unlucky_claim));
    ann.purchase(&url).await.refused(503, "outcome_unknown");

    let order = ann.purchase(&url).insist().await.expect(200);
    ann.sees(&order, "confirmed").await;
    assert_eq!(sale.audited_units().await, [0, 2, 0]);
}

#[tokio::test]
async fn every_event_arrives() {
    let shop = Receiver::start().await.unwrap();
    let mut stack = Plan::new().await.webhooks_to(&shop).start().await;
    let sale = stack.open_sale(100, &json!({})).await;

    shop.answer_with(Some(500));
    sale.sell_to(0..100).await;
    eventually("all to be shown as failed", async || stack.api.list("/events?status=failed").await.len() == 100).await;

    stack.workers.clear();
    stack.redis.tell_all(&["FLUSHALL"]).await;
    shop.answer_with(Some(200));
    stack.start_workers();
    eventually("all to be delivered", async || stack.api.list("/events?status=delivered").await.len() == 100).await;

    let accepted = shop.received().into_iter().filter(|event| event.answer == Some(200));
    assert_eq!(distinct(&accepted.map(|event| event.json["data"].clone()).collect::<Vec<_>>(), "id"), 100);
}

#[tokio::test]
async fn no_clock_runs_against_a_buyer() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({"grace_seconds": 0})).await;
    let (ann, bob) = (sale.buyer("ann"), sale.buyer("bob"));
    let order = sale.extend(&ann.win_one().await, &in_seconds(4.0)).await.expect(200);

    stack.mysql_proxy.set(Mode::Cut);
    sale.pay(&order, "in time").await.refused(503, "unavailable");
    let failed_ms = harness::now_ms();
    sleep_ms(5000).await;
    let outage_ms = harness::now_ms() - failed_ms;
    stack.mysql_proxy.set(Mode::Pass);

    let is_deferred = async || ms(&ann.poll(&order).await.expires_at()) >= ms(&order["pay_by"]) + outage_ms;
    eventually("the hold to be deferred", is_deferred).await;
    assert_eq!(ann.poll(&order).await.expect(200), order);
    bob.try_to_buy().await.refused(409, "all_held");
    let paid = sale.pay(&order, "in time").insist().await;
    assert_eq!((&paid.json["status"], paid.expires_at()), (&json!("paid"), Value::Null));
    assert_eq!(sale.audited_units().await, [0, 0, 1]);
}
