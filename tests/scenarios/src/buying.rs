//! From a token to a confirmed order.

use domain::token::Token;

use crate::prelude::*;

#[tokio::test]
async fn a_buyer_gets_a_token_buys_and_is_confirmed() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({"per_buyer_limit": 3, "hold_seconds": 900})).await;
    let ann = sale.buyer("安 \t ann");

    let grant = ann.ask_token().await.expect(201);
    assert!((ms(&grant["expires_at"]) - harness::now_ms() - 120_000).abs() < 30_000);
    let reply = ann.purchase(text(&grant["purchase_url"])).json(&json!({"sku": "42", "quantity": 2})).await;
    let claim = reply.expect(202);
    assert_eq!(reply.header("location"), sale.path(&format!("/orders/{}", text(&claim["id"]))));
    assert_eq!(reply.header("content-length"), reply.body.len().to_string());
    assert_eq!(reply.header("cache-control"), "no-store");
    let expected = json!({
        "id": claim["id"], "sale": "drop", "buyer": ann.id, "sku": "42", "quantity": 2, "amount": 119_800, "currency": "CNY",
        "status": "pending", "version": 0, "created_at": claim["created_at"], "pay_by": null,
    });
    assert_eq!(claim, expected);

    let order = ann.sees(&claim, "confirmed").await;
    assert!((900_000..960_000).contains(&(ms(&order["pay_by"]) - ms(&order["created_at"]))));
    assert_eq!(sale.orders().await, std::slice::from_ref(&order));
    assert_eq!(ann.request("GET", "/orders").await.expect(200), json!({"data": [order], "next": null}));
    assert_eq!(sale.audited_units().await, [3, 2, 0]);
}

/// `STAMPEDE_CROWD=100000` runs it at full size.
#[tokio::test]
async fn a_crowd_over_two_processes_wins_exactly_the_stock() {
    let buyers = std::env::var("STAMPEDE_CROWD").map_or(5000, |size| size.parse().unwrap());
    let stack = Stack::start().await;
    let sale = stack.open_sale(buyers as i64 / 100, &json!({})).await;

    let replies = crowd(buyers, async |buyer| sale.buyer(buyer).try_to_buy().await).await;
    assert_eq!(wins(&replies), buyers / 100);
    replies.iter().filter(|reply| !is_win(reply)).for_each(|reply| drop(reply.refused(409, "all_held")));

    assert_eq!(sale.audited_units().await, [0, buyers as i64 / 100, 0]);
    let rows =
        stack.sql("SELECT COUNT(*), COUNT(DISTINCT buyer), SUM(status = 'confirmed') FROM stampede_orders").await;
    assert_eq!(rows, [vec![(buyers / 100).to_string(); 3]]);
}

#[tokio::test]
async fn mixed_quantities_and_items_add_up_to_the_stock() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(0, &json!({"items": [item("41", 31), item("42", 4)], "per_buyer_limit": 3})).await;
    let choice = |buyer: usize| json!({"sku": (41 + buyer % 2).to_string(), "quantity": 3 - buyer % 3});
    let replies = crowd(400, async |buyer| sale.buyer(buyer).try_for(&choice(buyer)).await).await;

    let won: i64 = replies.iter().filter_map(|reply| reply.json["quantity"].as_i64()).sum();
    assert_eq!((won, sale.audited_units().await), (35, [0, 35, 0]));
}

#[tokio::test]
async fn one_buyers_clicks_take_one_unit() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(100, &json!({"limits": {}})).await;
    let ann = sale.buyer("ann");

    let clicks = crowd(500, async |_| ann.try_to_buy().await).await;
    assert_eq!((wins(&clicks), clicks.iter().filter(|reply| reply.code() == "limit_reached").count()), (1, 499));
    assert_eq!(wins(&crowd(120, async |buyer| sale.buyer(buyer).try_to_buy().await).await), 99);
    assert_eq!(sale.audited_units().await, [0, 100, 0]);
}

#[tokio::test]
async fn winners_who_are_still_queued_are_told_so() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({"hold_seconds": null})).await;
    stack.stop_drain(&sale).await;
    let ann = sale.buyer("ann");
    let url = ann.token().await;
    let claim = ann.purchase(&url).await.expect(202);

    sale.buyer("bob").ask_token().await.refused(409, "sold_out");
    assert_eq!(ann.poll(&claim).await.expect(200), claim);
    assert_eq!(ann.purchase(&url).await.expect(200), claim);
    assert_eq!(sale.admin("GET", &format!("/orders/{}", text(&claim["id"]))).await.expect(200), claim);
    assert_eq!(sale.audit().await["pending"], 1);

    stack.resume_drain(&sale).await;
    assert_eq!(ann.sees(&claim, "confirmed").await["pay_by"], Value::Null);
    assert_eq!(sale.audited_units().await, [0, 0, 1]);
}

#[tokio::test]
async fn a_restart_or_a_repeated_put_gives_back_no_claimed_unit() {
    let mut stack = Stack::start().await;
    let mut sale = stack.open_sale(10, &json!({})).await;
    stack.stop_drain(&sale).await;
    sale.sell_to(0..7).await;

    sale.put().await.expect(200);
    sale.edit(&json!({"title": "Renamed"})).await;
    stack.http.clear();
    stack.start_http().await.unwrap();
    stack.api.admin("POST", "/migrate").insist().await.expect(200);
    assert_eq!(sale.available().await, 3);

    stack.resume_drain(&sale).await;
    assert_eq!(sale.audited_units().await, [3, 7, 0]);
}

#[tokio::test]
async fn only_an_accepted_purchase_uses_up_a_token() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(0, &json!({"items": [item("41", 0), item("42", 2)], "per_buyer_limit": 5})).await;
    let ann = sale.buyer("ann");
    let url = ann.token().await;
    let buy = |choice: Value| ann.purchase(&url).json(&choice);

    assert_eq!(buy(json!({})).await.refused(422, "invalid")["field"], "sku");
    assert_eq!(buy(json!({"sku": "43"})).await.refused(422, "invalid")["field"], "sku");
    assert_eq!(buy(json!({"sku": "41"})).await.refused(409, "sold_out")["sku"], "41");
    assert_eq!(buy(json!({"sku": "42", "quantity": 3})).await.refused(409, "not_enough_left")["available"], 2);
    let minimal = buy(json!({"sku": "42"})).header("prefer", "respond-async, return=minimal").await;
    assert_eq!((minimal.status, minimal.text()), (202, ""));
    buy(json!({"sku": "42", "quantity": 2})).await.refused(409, "token_used");

    sale.edit(&json!({"ends_at": in_seconds(-1.0)})).await;
    let replay = buy(json!({"sku": "42", "quantity": 1})).await;
    assert_eq!((replay.status, replay.header("location")), (200, minimal.header("location")));
    assert_eq!(sale.audited_units().await, [1, 1, 0]);
}

#[tokio::test]
async fn an_expired_token_buys_nothing_new_but_still_replays() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({"per_buyer_limit": 5})).await;
    let ann = sale.buyer("ann");
    ann.token().await;
    // With the gate's key the test makes tokens that expire sooner than any it could ask for.
    let key: String = stack.redis.ask(&["HGET", &sale.key("gate"), "key"]).await;
    let expires_ms = harness::now_ms() + 3000;
    let url = |nonce| sale.path(&format!("/purchase/{}", Token::issue(&key, "drop", "ann", nonce, expires_ms).text()));
    let order = ann.purchase(&url(1)).await.expect(202);

    eventually("the expiry", async || harness::now_ms() > expires_ms).await;
    ann.purchase(&url(2)).await.refused(403, "token_expired");
    assert_eq!(ann.purchase(&url(1)).await.expect(200)["id"], order["id"]);
}

#[tokio::test]
async fn no_purchase_url_can_be_known_before_the_opening() {
    let stack = Stack::start().await;
    let mut sale = stack.open_sale(5, &json!({"starts_at": in_seconds(600.0)})).await;
    let ann = sale.buyer("ann");
    ann.ask_token().await.refused(409, "not_started");
    assert_eq!(stack.redis.ask::<Option<String>>(&["HGET", &sale.key("gate"), "key"]).await, None);

    sale.edit(&json!({"starts_at": in_seconds(-1.0)})).await;
    let keyless = Token::issue("", "drop", "ann", 1, harness::now_ms() + 60_000);
    ann.purchase(&sale.path(&format!("/purchase/{}", keyless.text()))).await.refused(403, "invalid_token");
    ann.win_one().await;
}

#[tokio::test]
async fn buyers_ids_are_compared_byte_for_byte() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    for id in ["ann", "Ann", "ann ", "ánn", "a\u{301}nn", "ann\0", &"名".repeat(85)] {
        let order = sale.buyer(id).win_one().await;
        assert_eq!(order["buyer"], id);
    }
    assert_eq!(stack.api.list("/sales/drop/orders?buyer=ann").await.len(), 1);
    assert_eq!(sale.audited_units().await, [3, 7, 0]);
}

#[tokio::test]
async fn a_buyers_orders_come_in_pages() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({"per_buyer_limit": 5})).await;
    let ann = sale.buyer("ann");
    let (oldest, middle, newest) = (ann.win_one().await, ann.win_one().await, ann.win_one().await);

    let first = ann.request("GET", "/orders?limit=2").await.expect(200);
    assert_eq!(first["data"], json!([newest, middle]));
    let rest = format!("/orders?after={}", text(&first["next"]));
    assert_eq!(ann.request("GET", &rest).await.expect(200), json!({"data": [oldest], "next": null}));
    assert_eq!(sale.buyer("bob").request("GET", &rest).await.expect(200), json!({"data": [], "next": null}));
}

#[tokio::test]
async fn a_plain_spin_up_runs_everything_in_one_process() {
    let shop = Receiver::start().await.unwrap();
    let Plan(mut stack) = Plan::new().await.webhooks_to(&shop);
    stack.app.flags.clear();
    let port = stack.api.ports[0];
    let _all = stack.app.spin_up(port, &[]).await.unwrap();
    stack.api = stack.api.only(port);
    stack.api.admin("POST", "/migrate").await.expect(200);

    let sale = stack.open_sale(300, &json!({})).await;
    crowd(300, async |buyer| sale.buyer(buyer).win_one().await).await;
    eventually("the webhooks", async || sale.status().await["state"] == "all_held" && shop.count() >= 300).await;
}
