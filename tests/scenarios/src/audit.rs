//! The audit catches each kind of damage, and nothing else.

use crate::prelude::*;

#[tokio::test]
async fn a_sale_in_full_swing_raises_no_alarm() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(100_000, &json!({"hold_seconds": 1, "grace_seconds": 0})).await;
    let is_over = std::cell::Cell::new(false);
    let trade = async {
        crowd(500, async |buyer| {
            let order = sale.buyer(buyer).try_to_buy().await.json;
            sleep_ms(30).await;
            if buyer % 2 == 0 { sale.pay(&order, &buyer.to_string()) } else { sale.cancel(&order) }.await
        })
        .await;
        is_over.set(true);
    };
    let watch = async {
        while !is_over.get() {
            let audit = sale.audit().await;
            assert_eq!(audit["problems"], json!([]));
            let units = ["available", "pending", "held", "sold"].map(|place| audit[place].as_i64().unwrap());
            assert_eq!(units.iter().sum::<i64>(), 100_000);
        }
    };
    join(trade, watch).await;
}

#[tokio::test]
async fn each_kind_of_damage_is_named() {
    let mut stack = Stack::start().await;
    let mut sales = Vec::new();
    for index in 0..12 {
        let sale = Sale::draft(&stack.api, &format!("sale-{index}"), 4).create().await;
        sale.sell_to(0..3).await;
        assert_eq!(sale.audited_units().await, [1, 3, 0]);
        sales.push((sale.orders().await.remove(1), sale));
    }
    // The drain would mend some of this before the audit saw it.
    for (_, sale) in &sales[1..] {
        stack.stop_drain(sale).await;
    }
    stack.stop_all_upkeep(&sales[0].1).await;
    let in_ledger = async |sale: &Sale, change: &str| drop(stack.sql(&format!("{change} sale = '{}'", sale.id)).await);
    let in_gate = async |words: &[&str]| stack.redis.ask::<()>(words).await;

    for (index, (order, sale)) in sales.iter().enumerate() {
        let (id, stray) = (text(&order["id"]), "f".repeat(32));
        let (kind, field, culprit) = match index {
            0 => (
                in_ledger(sale, "UPDATE stampede_orders SET quantity = 3 WHERE sequence = 2 AND").await,
                ("oversold", "sku", "42"),
            ),
            1 => (
                in_ledger(sale, "UPDATE stampede_orders SET buyer = 'greedy' WHERE").await,
                ("over_limit", "buyer", "greedy"),
            ),
            2 => (in_ledger(sale, "UPDATE stampede_items SET held = 2 WHERE").await, ("ledger_count", "sku", "42")),
            3 => (
                in_ledger(sale, "DELETE FROM stampede_orders WHERE sequence = 2 AND").await,
                ("rows_missing", "kind", "rows_missing"),
            ),
            4 => (
                in_ledger(sale, "UPDATE stampede_orders SET price = 1 WHERE sequence = 2 AND").await,
                ("gate_order", "order", id),
            ),
            5 => (in_gate(&["HDEL", &sale.key("orders"), id]).await, ("gate_order", "order", id)),
            6 => (stack.redis.falsify_item(sale, "pending", 1).await, ("gate_count", "sku", "42")),
            7 => (in_gate(&["HDEL", &sale.key("buyers"), "buyer-2"]).await, ("gate_buyer", "buyer", "buyer-2")),
            8 => (stack.redis.falsify_item(sale, "price", 1).await, ("gate_terms", "sku", "42")),
            9 => (in_gate(&["HSET", &sale.key("gate"), "item:42", "garbled"]).await, ("gate_terms", "sku", "42")),
            10 => (in_gate(&["HSET", &sale.key("gate"), "left", "0"]).await, ("gate_count", "kind", "gate_count")),
            _ => {
                let copy = format!("redis.call('HSET', KEYS[1], '{stray}', redis.call('HGET', KEYS[1], '{id}'))");
                (stack.redis.eval(&sale.key("orders"), &copy).await, ("stray_order", "order", stray.as_str()))
            }
        }
        .1;
        let audit = sale.audit().await;
        let is_named =
            audit["problems"].as_array().unwrap().iter().any(|found| found["kind"] == kind && found[field] == culprit);
        assert!(audit["ok"] == false && is_named, "{kind}: {audit}");
    }

    for (_, sale) in &sales[4..] {
        sale.admin("POST", "/rebuild").await.expect(200);
        assert_eq!(sale.audited_units().await, [1, 3, 0]);
    }
}
