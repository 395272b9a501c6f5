//! What the operator does to sales, and what the public sees of them.

use crate::prelude::*;

#[tokio::test]
async fn the_state_follows_the_window_the_pause_and_the_stock() {
    let stack = Stack::start().await;
    let mut sale = Sale::draft(&stack.api, "drop", 1).with(&json!({"starts_at": in_seconds(600.0)}));
    assert_eq!(sale.put().await.expect(201)["state"], "upcoming");
    let ann = sale.buyer("ann");

    sale.edit(&json!({"starts_at": in_seconds(1.0)})).await;
    eventually("the opening", async || sale.status().await["state"] == "open").await;
    let url = ann.token().await;

    sale.clone().with(&json!({"paused": true})).put().await.expect(200);
    sale.edit(&json!({"title": "An edit that leaves the pause out"})).await;
    assert_eq!(sale.status().await["state"], "paused");
    ann.ask_token().await.refused(409, "paused");
    ann.purchase(&url).await.refused(409, "paused");

    sale.edit(&json!({"paused": false})).await;
    let order = ann.win_one().await;
    assert_eq!(sale.status().await["state"], "all_held");
    sale.pay(&order, "p").await.expect(200);
    assert_eq!(sale.status().await["state"], "sold_out");

    sale.edit(&json!({"starts_at": in_seconds(-9.0), "ends_at": in_seconds(-1.0)})).await;
    assert_eq!(sale.status().await["state"], "ended");
    ann.purchase(&url).await.refused(409, "ended");
}

#[tokio::test]
async fn an_edit_cannot_take_away_what_buyers_have() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(0, &json!({"items": [item("41", 5), item("42", 5)], "per_buyer_limit": 3})).await;
    let ann = sale.buyer("ann");
    let order = ann.win(&json!({"sku": "42", "quantity": 3})).await;

    for (change, field) in [
        (json!({"items": [item("41", 5), item("42", 2)]}), "items[1].stock"),
        (json!({"items": [item("41", 5)]}), "items"),
        (json!({"per_buyer_limit": 2}), "per_buyer_limit"),
    ] {
        assert_eq!(sale.clone().with(&change).put().await.refused(409, "conflict")["field"], field);
    }
    assert_eq!(sale.audited_units().await, [7, 3, 0]);

    let dearer = json!({"sku": "42", "name": "Size 42", "price": 1, "stock": 4});
    sale.edit(&json!({"items": [dearer], "hold_seconds": 5000})).await;
    assert_eq!(ann.poll(&order).await.expect(200), order);
    sale.buyer("bob").try_for(&json!({"sku": "41"})).await.refused(422, "invalid");
    assert_eq!(sale.buyer("bob").win_one().await["amount"], 1);
    assert_eq!(sale.audited_units().await, [0, 4, 0]);
}

#[tokio::test]
async fn cutting_stock_rejects_pending_orders_and_ending_does_not() {
    let mut stack = Stack::start().await;
    let mut sale = stack.open_sale(10, &json!({})).await;
    stack.stop_drain(&sale).await;
    sale.sell_to(0..6).await;
    sale.edit(&json!({"items": [item("42", 4)], "paused": true, "ends_at": in_seconds(-1.0)})).await;
    assert_eq!(sale.available().await, 0);
    sale.clone().with(&json!({"items": [item("43", 4)]})).put().await.refused(409, "conflict");

    stack.resume_drain(&sale).await;
    assert_eq!(sale.audited_units().await, [0, 4, 0]);
    assert_eq!(with_status(&sale.orders().await, "rejected"), 2);
}

#[tokio::test]
async fn access_decides_who_finds_a_sale() {
    let stack = Stack::start().await;
    let create = async |id, access| Sale::draft(&stack.api, id, 5).with(&json!({"access": access})).create().await;
    let (_, _, mut unlisted, backend) = (
        create("a", "public").await,
        create("d", "public").await,
        create("b", "unlisted").await,
        create("c", "backend").await,
    );
    let listed = async |query: &str| {
        let page = stack.api.get(&format!("/api/sales{query}")).await.expect(200);
        (
            page["data"].as_array().unwrap().iter().map(|sale| text(&sale["id"])).collect::<String>(),
            page["next"].clone(),
        )
    };
    assert_eq!(listed("").await, ("ad".into(), Value::Null));
    assert_eq!(listed("?limit=1").await, ("a".into(), json!("a")));
    assert_eq!(listed("?limit=1&after=a").await, ("d".into(), Value::Null));
    assert_eq!(stack.api.list("/sales").await.len(), 4);

    unlisted.buyer("ann").win_one().await;
    backend.sell_to(0..1).await;
    stack.api.get("/api/sales/c").await.refused(404, "sale_not_found");
    backend.buyer("ann").ask_token().await.refused(404, "sale_not_found");
    backend.buyer("buyer-0").request("GET", "/orders").await.refused(404, "sale_not_found");

    unlisted.edit(&json!({"access": "public"})).await;
    assert_eq!(listed("").await.0, "abd");
    assert_eq!(stack.api.get("/api/sales/b").await.header("cache-control"), "public, max-age=1");
}

#[tokio::test]
async fn a_time_needs_its_offset_and_keeps_its_instant() {
    let stack = Stack::start().await;
    let at = |start| {
        Sale::draft(&stack.api, "drop", 1).with(&json!({"starts_at": start, "ends_at": "2099-01-01T00:00:00Z"}))
    };
    assert_eq!(at("2098-06-18T20:00:00").put().await.refused(422, "invalid")["field"], "starts_at");
    assert_eq!(at("2098-06-18T20:00:00+08:00").put().await.expect(201)["starts_at"], "2098-06-18T12:00:00Z");
    at("2098-06-18T12:00:00Z").put().await.expect(200);

    // The second spelling was no change. The test's MySQL is seven hours behind UTC.
    assert_eq!(stack.sql("SELECT version, @@time_zone FROM stampede_sales").await, [["1", "-07:00"]]);
    assert_eq!(at("").status().await["starts_at"], "2098-06-18T12:00:00Z");
}

#[tokio::test]
async fn the_largest_amount_survives_lua_and_javascript() {
    let stack = Stack::start().await;
    let dear = |price: i64| json!({"items": [{"sku": "1", "name": "Yacht", "price": price, "stock": 1_000_000_000}], "per_buyer_limit": 999});
    let sale = stack.open_sale(0, &dear(8_999_999_999_999)).await;
    let order = sale.buyer("ann").win(&json!({"quantity": 999})).await;
    assert_eq!(order["amount"], 8_990_999_999_999_001_i64);
    assert_eq!(order["amount"].as_f64().unwrap() as i64, 8_990_999_999_999_001);
    assert!(order["id"].is_string());
    assert_eq!(sale.audited_units().await, [999_999_001, 999, 0]);
    sale.with(&dear(9_000_000_000_001)).put().await.refused(422, "invalid");
}

#[tokio::test]
async fn orders_can_be_filtered_paged_and_followed() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    sale.sell_to(0..5).await;
    sale.drained().await;
    let buyers = async |query: &str| {
        let page = sale.admin("GET", &format!("/orders?{query}")).await.expect(200);
        (
            page["data"].as_array().unwrap().iter().map(|order| &text(&order["buyer"])[6..]).collect::<String>(),
            page["next"].clone(),
        )
    };
    let orders = sale.orders().await;
    sale.pay(&orders[3], "p").await.expect(200);
    sale.cancel(&orders[1]).await.expect(200);

    let (first, next) = buyers("limit=3").await;
    assert_eq!((first.as_str(), buyers(&format!("after={}", text(&next))).await), ("012", ("34".into(), Value::Null)));
    assert_eq!(buyers("reverse=true").await.0, "43210");
    assert_eq!(buyers("status=confirmed").await.0, "024");
    assert_eq!(buyers("buyer=buyer-3&status=paid").await.0, "3");
    assert_eq!(buyers(&format!("changed_after={}", orders[4]["version"])).await.0, "31");
    let view = sale.admin("GET", "").await.expect(200);
    assert_eq!(
        [&view["available"], &view["held"], &view["sold"], &view["items"][0]["sold"], &view["orders"]],
        [6, 3, 1, 1, 5]
    );
}

#[tokio::test]
async fn many_operators_at_once_hang_no_instance() {
    let stack = Stack::start().await;
    let replies =
        crowd(400, async |call| Sale::draft(&stack.api, &format!("sale-{}", call % 20), 5).put().insist().await).await;
    assert_eq!(wins(&replies) + replies.iter().filter(|reply| reply.status == 201).count(), 400);
    assert_eq!(stack.api.list("/sales").await.iter().filter(|sale| sale["state"] == "open").count(), 20);
}

#[tokio::test]
async fn a_gate_retires_a_month_after_its_sale_and_the_ledger_stays() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({"hold_seconds": null})).await;
    let order = sale.buyer("ann").win_one().await;
    let retire_ms: i64 = stack.sql("SELECT retire_ms FROM stampede_sales").await[0][0].parse().unwrap();
    assert_eq!(retire_ms - ms(&sale.settings["ends_at"]), 30 * 86_400_000);

    stack.sql("UPDATE stampede_sales SET retire_ms = 1").await;
    eventually("the gate to go", async || stack.api.get(&sale.path("")).await.code() == "sale_not_found").await;
    assert!(!stack.redis.ask::<bool>(&["EXISTS", &sale.key("orders")]).await);
    assert_eq!(sale.pay(&order, "p").await.expect(200)["status"], "paid");
    assert_eq!(sale.audited_units().await, [4, 0, 1]);
}

#[tokio::test]
async fn guests_can_enter_only_the_demo_and_only_when_allowed() {
    let closed = Plan::new().await.start_bare().await;
    closed.api.request("POST", "/api/guests").await.refused(404, "not_found");

    let stack = Plan::new().await.set("guest_sign_in", "true").start().await;
    let guest = stack.api.request("POST", "/api/guests").await.expect(201);
    for (id, status) in [("demo", 201), ("drop", 403)] {
        let sale = Sale::draft(&stack.api, id, 1).create().await;
        stack.api.request("POST", &sale.path("/tokens")).bearer(text(&guest["jwt"])).await.expect(status);
    }
}
