//! Paying, cancelling, expiring and refunding.

use crate::prelude::*;

#[tokio::test]
async fn a_payment_is_taken_once_and_any_other_is_a_refund_due() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    let ann = sale.buyer("ann");
    stack.stop_drain(&sale).await;
    let order = ann.try_to_buy().await.expect(202);
    sale.pay(&order, "right").await.refused(409, "order_pending");
    ann.cancel(&order).await.refused(409, "order_pending");
    stack.resume_drain(&sale).await;
    ann.sees(&order, "confirmed").await;

    let short = sale.pay(&order, "").body(json!({"payment_id": "short", "amount": 100}).to_string());
    short.clone().await.refused(409, "conflict");
    let paid = sale.pay(&order, "right").await.expect(200);
    assert_eq!(
        (text(&paid["status"]), text(&paid["payment_id"]), paid["paid_at"].is_string()),
        ("paid", "right", true)
    );
    assert_eq!(ann.poll(&order).await.expect(200), paid);
    assert_eq!(sale.pay(&order, "right").await.expect(200), paid);
    sale.pay(&order, "Right").await.refused(409, "conflict");
    short.await.refused(409, "conflict");
    sale.pay(&sale.buyer("bob").win_one().await, "right").await.refused(409, "conflict");

    ann.cancel(&order).await.refused(409, "conflict");
    let cancelled = sale.cancel(&order).await.expect(200);
    assert_eq!(sale.cancel(&order).await.expect(200), cancelled);
    let refunds = sale.refunds().await;
    let summary: Vec<_> =
        refunds.iter().map(|refund| json!([refund["payment_id"], refund["amount"], refund["reason"]])).collect();
    let expected = json!([
        ["short", 100, "wrong_amount"],
        ["Right", 59_900, "second_payment"],
        ["right", 59_900, "order_cancelled"]
    ]);
    assert_eq!(json!(summary), expected);

    for _ in 0..2 {
        let made = sale.admin("POST", &format!("/refunds/{}/done", text(&refunds[0]["id"]))).await.expect(200);
        assert_eq!((&made["status"], &made["order"]), (&json!("done"), &order["id"]));
    }
    assert_eq!(stack.api.list("/sales/drop/refunds?status=due").await, refunds[1..]);
    assert_eq!(sale.audited_units().await, [4, 1, 0]);
}

#[tokio::test]
async fn a_payment_may_state_its_currency_and_its_time() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    let order = sale.buyer("ann").win_one().await;
    let report = |body: Value| sale.pay(&order, "").body(body.to_string());
    report(json!({"payment_id": "yen", "amount": 59_900, "currency": "jpy"})).await.refused(409, "conflict");
    let refund = &sale.refunds().await[0];
    assert_eq!((text(&refund["currency"]), text(&refund["reason"])), ("JPY", "wrong_amount"));
    for (field, wrong) in [("currency", "yuan"), ("paid_at", "2001-02-03 04:05"), ("order", "another")] {
        assert_eq!(report(json!({"payment_id": "p", field: wrong})).await.refused(422, "invalid")["field"], field);
    }

    let paid = report(json!({"payment_id": "p", "currency": " cny", "paid_at": "2001-02-03T12:05:06+08:00"}))
        .await
        .expect(200);
    assert_eq!(ms(&paid["paid_at"]), ms(&json!("2001-02-03T04:05:06Z")));
}

#[tokio::test]
async fn each_payment_of_a_list_gets_its_own_answer() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(1000, &json!({})).await;
    sale.sell_to(0..995).await;
    sale.drained().await;
    stack.stop_drain(&sale).await;
    let (orders, claim) = (sale.orders().await, sale.buyer("ann").try_to_buy().await.expect(202));
    let mut payments: Vec<_> =
        orders.iter().map(|order| json!({"order": order["id"], "payment_id": order["id"], "amount": 59_900})).collect();
    let odd = [
        (&orders[0]["id"], "second"),
        (&claim["id"], "early"),
        (&json!("0".repeat(32)), "lost"),
        (&json!("?"), "x"),
        (&Value::Null, "y"),
    ];
    payments.splice(1..1, odd.map(|(order, id)| json!({"order": order, "payment_id": id})));

    let report = |payments: &[Value]| sale.admin("POST", "/payments").json(&json!({"payments": payments}));
    let answers = report(&payments).await.expect(200)["data"].as_array().unwrap().clone();
    let codes: Vec<_> = answers[1..6].iter().map(|answer| text(&answer["code"])).collect();
    assert_eq!(codes, ["conflict", "order_pending", "order_not_found", "order_not_found", "invalid"]);
    assert_eq!(with_status(&answers, "paid"), 995);
    assert_eq!(report(&payments).await.expect(200)["data"], json!(answers));
    assert_eq!(report(&[]).await.expect(200)["data"], json!([]));
    payments.push(payments[0].clone());
    report(&payments).await.refused(413, "too_large");

    stack.resume_drain(&sale).await;
    assert_eq!((sale.refunds().await.len(), sale.audited_units().await), (1, [4, 1, 995]));
}

#[tokio::test]
async fn a_payment_within_the_grace_is_taken() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({"hold_seconds": 1})).await;
    let order = sale.buyer("ann").win_one().await;
    eventually("pay_by to pass", async || harness::now_ms() > ms(&order["pay_by"]) + 1200).await;
    sale.pay(&order, "p").await.expect(200);
}

#[tokio::test]
async fn payment_races_expiry_and_each_unit_has_one_owner() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(60, &json!({"hold_seconds": 3, "grace_seconds": 0})).await;
    sale.sell_to(0..60).await;
    sale.drained().await;
    let orders = sale.orders().await;

    // The first pays at once, the last long after the expiry, and the others around the very moment.
    let replies = crowd(60, async |index| {
        let offset_ms =
            [(0, -3000), (59, 1500)].iter().find(|(at, _)| *at == index).map_or(index as i64 * 4 - 120, |late| late.1);
        sleep_ms((ms(&orders[index]["pay_by"]) + offset_ms - harness::now_ms()).max(0) as u64).await;
        sale.pay(&orders[index], &index.to_string()).insist().await
    })
    .await;
    assert_eq!((wins(&replies), sale.refunds().await.len()), (60, 0));
    assert_eq!(sale.audited_units().await, [0, 0, 60]);
}

#[tokio::test]
async fn a_payment_reported_many_times_at_once_is_one_change_and_one_event() {
    let shop = Receiver::start().await.unwrap();
    let stack = Plan::new().await.webhooks_to(&shop).start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    let order = sale.buyer("ann").win_one().await;

    let replies = crowd(50, async |_| sale.pay(&order, "p").insist().await.expect(200)).await;
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    assert_eq!(stack.api.list("/events").await.iter().filter(|event| event["type"] == "order.paid").count(), 1);
    assert_eq!((sale.refunds().await.len(), sale.audited_units().await), (0, [0, 0, 1]));
}

#[tokio::test]
async fn cancelling_twice_while_two_drains_expire_returns_each_unit_once() {
    let mut stack = Stack::start().await;
    stack.add_second_drain().await;
    let sale = stack.open_sale(40, &json!({"hold_seconds": 2, "grace_seconds": 0})).await;
    sale.sell_to(0..40).await;
    sale.drained().await;
    let orders = sale.orders().await;

    crowd(40, async |index| {
        let order = &orders[index];
        sleep_ms((ms(&order["pay_by"]) + index as i64 * 5 - 100 - harness::now_ms()).max(0) as u64).await;
        let buyer = sale.buyer(text(&order["buyer"]));
        join_all([sale.cancel(order), buyer.cancel(order), sale.cancel(order)].map(|request| request.insist())).await[0]
            .expect(200)
    })
    .await;
    let orders = sale.orders().await;
    assert_eq!(with_status(&orders, "cancelled") + with_status(&orders, "expired"), 40);
    assert_eq!(sale.audited_units().await, [40, 0, 0]);
}

#[tokio::test]
async fn a_hold_of_three_returns_three_with_the_allowance() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(3, &json!({"hold_seconds": 1, "grace_seconds": 0, "per_buyer_limit": 3})).await;
    let ann = sale.buyer("ann");
    let order = ann.try_for(&json!({"quantity": 3})).await.expect(202);
    ann.sees(&order, "expired").await;
    ann.cancel(&order).await.refused(409, "hold_ended");
    assert_eq!(sale.audited_units().await, [3, 0, 0]);

    sale.edit(&json!({"hold_seconds": 600})).await;
    ann.win(&json!({"quantity": 3})).await;
}

#[tokio::test]
async fn holds_expire_with_no_traffic_at_all() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(2500, &json!({"hold_seconds": 3, "grace_seconds": 0})).await;
    sale.sell_to(0..2500).await;
    sale.drained().await;
    stack.stop_ticker();

    let expired =
        async || stack.sql("SELECT COUNT(*) FROM stampede_orders WHERE status = 'expired'").await == [["2500"]];
    eventually("every hold to expire", expired).await;
    eventually("the gate to hear", async || stack.redis.ask::<i64>(&["HGET", &sale.key("gate"), "left"]).await == 2500)
        .await;
}

#[tokio::test]
async fn every_process_sells_again_a_second_after_units_return() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(1, &json!({})).await;
    let ann = sale.buyer("ann");
    let order = ann.win_one().await;
    let all_are_told = async |sale: &Sale, status| {
        crowd(20, async |buyer| sale.buyer(buyer).ask_token().await.expect(status)).await;
    };
    all_are_told(&sale, 409).await;

    assert_eq!(ann.cancel(&order).await.expect(200)["reason"], "cancelled_by_buyer");
    assert_eq!(ann.cancel(&order).await.expect(200)["status"], "cancelled");
    sleep_ms(500).await;
    all_are_told(&sale, 201).await;

    ann.win_one().await;
    all_are_told(&sale, 409).await;
    sale.edit(&json!({"items": [item("42", 2)]})).await;
    sleep_ms(500).await;
    all_are_told(&sale, 201).await;
}
