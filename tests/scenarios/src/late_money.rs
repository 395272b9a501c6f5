//! An expired order comes back, by a payment or an extension, while its units are free.

use crate::prelude::*;

const DAY_S: f64 = 86_400.0;

/// Gives an expired order for each of `buyers`. Later holds are long.
async fn let_expire<const COUNT: usize>(sale: &mut Sale, buyers: [&str; COUNT]) -> [Value; COUNT] {
    sale.edit(&json!({"hold_seconds": 1, "grace_seconds": 0})).await;
    let lapse = async |buyer: &str| {
        let buyer = sale.buyer(buyer);
        buyer.sees(&buyer.try_to_buy().await.expect(202), "expired").await
    };
    let orders = join_all(buyers.map(lapse)).await;
    sale.edit(&json!({"hold_seconds": 600})).await;
    orders.try_into().unwrap()
}

#[tokio::test]
async fn late_money_buys_free_units_and_is_otherwise_a_refund_due() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(3, &json!({"limits": {"lapsed_holds": 1, "repeat_seconds": 0}})).await;
    let late = let_expire(&mut sale, ["ann", "bob", "cai"]).await;
    sale.sell_to(0..2).await;
    sale.drained().await;

    let replies = join_all(late.iter().map(|order| sale.pay(order, text(&order["buyer"])).insist())).await;
    let refused: Vec<_> =
        late.iter().zip(&replies).filter(|(_, reply)| reply.code() == "hold_ended").map(|(order, _)| order).collect();
    assert_eq!((wins(&replies), refused.len(), sale.refunds().await.len()), (1, 2, 2));
    assert_eq!(sale.audited_units().await, [0, 2, 1]);

    // The money is on its way back, so the same report buys nothing later. And its buyer has not lapsed.
    sale.restock("42", 2, "more").await.expect(200);
    let buyer = sale.buyer(text(&refused[0]["buyer"]));
    sale.pay(refused[0], &buyer.id).await.refused(409, "hold_ended");
    assert_eq!(buyer.poll(refused[0]).await.expect(200)["reason"], "paid_too_late");
    eventually("the new units", async || is_win(&buyer.try_to_buy().await)).await;
    sale.drained().await;
    sale.pay(refused[0], "over the limit").await.refused(409, "hold_ended");
    assert_eq!(sale.pay(refused[1], "another").await.expect(200)["reason"], Value::Null);
    assert_eq!(sale.audited_units().await, [0, 3, 2]);
}

#[tokio::test]
async fn late_money_displaces_a_claim_that_is_still_pending() {
    let mut stack = Stack::start().await;
    let mut sale = stack.open_sale(1, &json!({})).await;
    let [late] = let_expire(&mut sale, ["ann"]).await;
    stack.stop_drain(&sale).await;
    let claim = sale.buyer("bob").try_to_buy().await.expect(202);
    sale.pay(&late, "p").await.expect(200);
    stack.resume_drain(&sale).await;
    sale.buyer("bob").sees(&claim, "rejected").await;
    assert_eq!(sale.audited_units().await, [0, 0, 1]);
}

#[tokio::test]
async fn an_expired_order_that_the_operator_has_cancelled_does_not_come_back() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(1, &json!({})).await;
    let [late] = let_expire(&mut sale, ["ann"]).await;
    assert_eq!(sale.cancel(&late).await.expect(200)["reason"], "cancelled_by_operator");
    sale.extend(&late, &in_seconds(60.0)).await.refused(409, "hold_ended");
    sale.pay(&late, "p").await.refused(409, "hold_ended");
    assert_eq!((sale.refunds().await.len(), sale.audited_units().await), (1, [1, 0, 0]));
}

#[tokio::test]
async fn late_money_is_taken_until_a_week_after_the_sale() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(2, &json!({})).await;
    let late = let_expire(&mut sale, ["ann", "bob"]).await;
    for (order, days_ago, status) in [(&late[0], 6.9, 200), (&late[1], 7.1, 409)] {
        sale.edit(&json!({"starts_at": in_seconds(-9.0 * DAY_S), "ends_at": in_seconds(-days_ago * DAY_S)})).await;
        sale.pay(order, text(&order["buyer"])).await.expect(status);
    }
}

#[tokio::test]
async fn late_money_never_takes_what_the_line_waits_for() {
    let stack = Stack::start().await;
    let settings = json!({"line": {"turn_seconds": 600}, "hold_seconds": 1, "grace_seconds": 0});
    let (sale, buyers) = Sale::draft(&stack.api, "raffle", 1).with(&settings).line_up(2).await;
    let has_turn = async |index: usize| buyers[index].place().await["status"] == "your_turn";
    eventually("the first turn", async || has_turn(0).await).await;
    let late = buyers[0].sees(&buyers[0].try_to_buy().await.expect(202), "expired").await;
    sale.pay(&late, "at once").await.refused(409, "hold_ended");
    eventually("the second turn", async || has_turn(1).await).await;
    sale.extend(&late, &in_seconds(60.0)).await.refused(409, "hold_ended");

    sale.restock("42", 1, "more").await.expect(200);
    sale.pay(&late, "after the restock").await.expect(200);
    buyers[1].try_to_buy().await.expect(202);
}

#[tokio::test]
async fn an_extension_moves_a_hold_or_revives_it() {
    let shop = Receiver::start().await.unwrap();
    let stack = Plan::new().await.webhooks_to(&shop).start().await;
    let mut sale = stack.open_sale(2, &json!({})).await;
    let [revived, outrun] = let_expire(&mut sale, ["ann", "bob"]).await;
    let (live, later) = (sale.buyer("cai").win_one().await, in_seconds(DAY_S));

    for order in [&revived, &live] {
        let extended = sale.extend(order, &later).await.expect(200);
        assert_eq!((text(&extended["status"]), ms(&extended["pay_by"])), ("confirmed", ms(&json!(later))));
        assert_eq!(sale.extend(order, &later).await.expect(200), extended);
        assert_eq!(sale.buyer(text(&order["buyer"])).poll(order).await.expect(200), extended);
        assert!(sale.orders().await.contains(&extended));
    }
    sale.extend(&outrun, &later).await.refused(409, "hold_ended");
    for out_of_range in [-1.0, 4000.0 * DAY_S] {
        assert_eq!(sale.extend(&live, &in_seconds(out_of_range)).await.refused(422, "invalid")["field"], "pay_by");
    }
    sale.pay(&revived, "p").await.expect(200);
    sale.extend(&revived, &later).await.refused(409, "conflict");

    sale.extend(&live, &in_seconds(3.0)).await.expect(200);
    sale.buyer("cai").sees(&live, "expired").await;
    eventually("three events", async || shop.of_type("order.extended").len() == 3).await;
    assert_eq!(sale.audited_units().await, [1, 0, 1]);
}
