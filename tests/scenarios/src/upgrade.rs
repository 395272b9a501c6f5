//! Stores written by a released commit open whole in this one, and no release harms the work of a later one.

use std::mem;

use harness::{app::App, sale::Buyer};

use crate::prelude::*;

/// What a release has left behind in a first-come sale.
struct FirstCome {
    sale: Sale,
    held: Value,
    paid: Value,
    waiting_claim: Value,
    used_url: String,
    unused_url: String,
}

/// A buyer's id may hold anything, even what parts the fields of a record.
const ODD_BUYER: &str = "安\t1";

const STOP_MS: i64 = 2000;

fn choice(sku: &str, quantity: i64) -> Value {
    json!({"sku": sku, "quantity": quantity})
}

/// Leaves an order in every state, a refund due, and claims in the stream. It stops the drain.
async fn sell_first_come(stack: &mut Stack) -> FirstCome {
    let settings =
        json!({"items": [item("42", 20), item("43", 1)], "per_buyer_limit": 2, "hold_seconds": 1, "grace_seconds": 0});
    let mut sale = stack.open_sale(0, &settings).await;
    let slow = sale.buyer("slow");
    slow.sees(&slow.try_for(&choice("42", 1)).await.expect(202), "expired").await;
    sale.edit(&json!({"hold_seconds": null})).await;
    sale.buyer("final").win(&choice("42", 1)).await;
    sale.edit(&json!({"hold_seconds": 3600})).await;

    let held = sale.buyer("holder").win(&choice("42", 2)).await;
    let paid = sale.pay(&sale.buyer("payer").win(&choice("42", 1)).await, "first").await.expect(200);
    let fickle = sale.buyer("fickle");
    fickle.cancel(&fickle.win(&choice("42", 1)).await).await.expect(200);
    let refunded = sale.pay(&sale.buyer("refunded").win(&choice("42", 1)).await, "second").await.expect(200);
    sale.cancel(&refunded).await.expect(200);

    stack.stop_drain(&sale).await;
    let unlucky = sale.buyer("unlucky");
    let claim = unlucky.try_for(&choice("43", 1)).await.expect(202);
    sale.edit(&json!({"items": [item("42", 20), item("43", 0)]})).await;
    stack.resume_drain(&sale).await;
    unlucky.sees(&claim, "rejected").await;
    sale.drained().await;

    stack.stop_drain(&sale).await;
    let (used_url, unused_url) = (sale.buyer(ODD_BUYER).token().await, sale.buyer("patient").token().await);
    let waiting_claim = sale.buyer(ODD_BUYER).purchase(&used_url).json(&choice("42", 2)).await.expect(202);
    let bulk = json!({"orders": [{"buyer": "backend", "key": "1", "sku": "42"}]});
    assert_eq!(sale.admin("POST", "/orders").json(&bulk).await.expect(200)["data"][0]["status"], "pending");
    FirstCome { sale, held, paid, waiting_claim, used_url, unused_url }
}

/// Six are shuffled for two units. Gives them in the order of their places.
async fn open_turns(stack: &Stack) -> (Sale, Vec<Buyer>) {
    let draft = Sale::draft(&stack.api, "raffle", 2).with(&json!({"line": {"turn_seconds": 3600}}));
    let (sale, buyers) = draft.line_up(6).await;
    eventually("the turns", async || buyers[1].place().await["status"] == "your_turn").await;
    (sale, buyers)
}

/// All that the API shows of both sales and that an upgrade must leave alone.
async fn stored(first_come: &Sale, orders: usize, raffle: &Sale, entrants: &[Buyer]) -> Value {
    let orders = &first_come.orders().await[..orders];
    let polls =
        orders.iter().map(async |order| first_come.buyer(text(&order["buyer"])).poll(order).insist().await.json);
    let places = entrants.iter().map(async |buyer| {
        let place = buyer.place().await;
        json!(["status", "ticket", "position", "number", "turn_ends_at"].map(|field| &place[field]))
    });
    json!({
        "orders": orders,
        "polls": join_all(polls).await,
        "refunds": first_come.refunds().await,
        "places": join_all(places).await,
        "proof": raffle.api.get(&raffle.path("/line/proof")).insist().await.expect(200),
    })
}

/// As docs/operations.md says: stop every process, start the new ones, and migrate.
async fn upgrade(stack: &mut Stack, app: App) {
    stack.workers.clear();
    stack.http.clear();
    stack.app = app;
    sleep_ms(STOP_MS.unsigned_abs()).await;
    stack.launch().await;
}

#[tokio::test]
async fn what_a_release_stored_opens_whole_and_selling_goes_on() {
    let shop = Receiver::start().await.unwrap();
    shop.answer_with(Some(503));
    let mut plan = Plan::new().await.webhooks_to(&shop);
    let released = plan.0.app.released();
    let current = mem::replace(&mut plan.0.app, released);
    let mut stack = plan.start().await;

    let (raffle, entrants) = open_turns(&stack).await;
    eventually("deliveries to fail", async || stack.api.list("/events?status=failed").await.len() == 2).await;
    stack.workers.retain(|(worker, _)| *worker != "notify");
    let FirstCome { sale, held, paid, waiting_claim, used_url, unused_url } = sell_first_come(&mut stack).await;
    let late = raffle.buyer("late");
    let unsecured = late.request("POST", "/line").await.expect(201);
    let (before, events) = (stored(&sale, 7, &raffle, &entrants).await, stack.api.list("/events").await);
    assert_eq!(distinct(before["orders"].as_array().unwrap(), "status"), 5);
    assert_eq!((&before["refunds"][0]["status"], &unsecured["secured"]), (&json!("due"), &json!(false)));
    assert_eq!(sale.admin("GET", "").await.expect(200)["backlog"], 2);

    upgrade(&mut stack, current).await;
    let expires_ms = async || ms(&sale.buyer("holder").poll(&held).insist().await.expires_at());
    eventually("the hold to be deferred", async || expires_ms().await > ms(&held["pay_by"]) + STOP_MS).await;
    assert_eq!(stored(&sale, 7, &raffle, &entrants).await, before);
    // Saving the same settings again would raise the version if any of them had been read otherwise.
    let version = "SELECT version FROM stampede_sales WHERE id = 'drop'";
    let saved_at = stack.sql(version).await;
    sale.put().await.expect(200);
    assert_eq!(stack.sql(version).await, saved_at);

    let odd = sale.buyer(ODD_BUYER);
    let confirmed = odd.sees(&waiting_claim, "confirmed").await;
    for field in ["buyer", "sku", "quantity", "amount", "currency", "created_at"] {
        assert_eq!(confirmed[field], waiting_claim[field]);
    }
    assert_eq!(odd.purchase(&used_url).json(&choice("42", 2)).await.expect(200), confirmed);
    odd.try_for(&choice("42", 1)).await.refused(409, "limit_reached");
    sale.buyer("patient").purchase(&unused_url).json(&choice("42", 1)).await.expect(202);
    assert_eq!(sale.pay(&paid, "first").await.expect(200), paid);
    sale.pay(&held, "third").await.expect(200);
    assert_eq!((sale.audited_units().await, &sale.audit().await["parked"]), ([12, 4, 4], &json!([])));

    let place = late.place().await;
    assert_eq!((&place["ticket"], &place["position"]), (&unsecured["ticket"], &json!(7)));
    entrants[2].ask_token().await.refused(403, "not_your_turn");
    entrants[0].cancel(&entrants[0].win_one().await).await.expect(200);
    eventually("the next turn", async || entrants[2].place().await["status"] == "your_turn").await;
    assert_eq!(raffle.audited_units().await, [2, 0, 0]);

    shop.answer_with(Some(204));
    for failed in stack.api.list("/events?status=failed").await {
        stack.api.admin("POST", &format!("/events/{}/retry", text(&failed["id"]))).await.expect(200);
    }
    eventually("every event of the old release", async || {
        let received = shop.received();
        let is_delivered = |event: &Value| {
            received
                .iter()
                .any(|got| got.answer == Some(204) && got.id() == event["id"] && got.json == event["payload"])
        };
        events.iter().all(is_delivered)
    })
    .await;
}

#[tokio::test]
async fn a_long_backlog_of_an_earlier_form_is_shown_guarded_and_drained() {
    let mut plan = Plan::new().await;
    let released = plan.0.app.released();
    let current = mem::replace(&mut plan.0.app, released);
    let mut stack = plan.start().await;
    let mut sale = stack.open_sale(0, &json!({"items": [item("42", 3000), item("43", 1)]})).await;
    stack.stop_drain(&sale).await;
    for start in (0..2500).step_by(500) {
        let orders = (start..start + 500).map(|buyer| json!({"buyer": format!("b{buyer}"), "key": "1", "sku": "42"}));
        sale.admin("POST", "/orders").json(&json!({"orders": orders.collect::<Vec<_>>()})).await.expect(200);
    }

    stack.workers.clear();
    stack.http.clear();
    stack.app = current;
    let port = harness::free_port();
    let _http_without_drain = stack.app.start_http(port).await.unwrap();
    sale.api = stack.api.only(port);
    sale.api.admin("POST", "/migrate").await.expect(200);
    let shown = sale.admin("GET", "").await.expect(200);
    assert_eq!((&shown["state"], &shown["backlog"]), (&json!("recovering"), &json!(2500)));
    sale.clone().with(&json!({"items": [item("43", 1)]})).put().await.refused(409, "conflict");

    let _drain = stack.app.start_worker("drain").unwrap();
    eventually("the gate", async || sale.admin("GET", "").await.json["state"] == "open").await;
    assert_eq!(sale.audited_units().await, [501, 2500, 0]);
}

#[tokio::test]
async fn a_released_process_that_was_left_running_harms_nothing() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    stack.stop_drain(&sale).await;
    sale.sell_to(0..3).await;
    // A released drain checks the schema only as it connects. So one that was there before the migration sees this.
    stack
        .sql("RENAME TABLE stampede_migrations TO later; CREATE TABLE stampede_migrations AS SELECT 1 AS number")
        .await;

    let (log, port) = (stack.folder().join("released.log"), harness::free_port());
    let released = App { log: Some(log.clone()), ..stack.app.released() };
    let left_running = (released.start_http(port).await.unwrap(), released.start_worker("drain").unwrap());
    let through_released = Sale { api: stack.api.only(port), ..sale.clone() };
    let gate = async || stack.redis.ask::<Vec<String>>(&["HMGET", &sale.key("gate"), "phase", "epoch"]).await;
    let before = gate().await;
    through_released.api.admin("GET", "/events").await.expect(200);
    assert_eq!(through_released.buyer("ann").ask_token().await.status, 503);
    assert_eq!(through_released.admin("POST", "/rebuild").await.status, 503);
    eventually("the released drain to fail", async || {
        stack.redis.nodes[0].server.ask::<()>(&["PUBLISH", "stampede:drain", ""]).await.unwrap();
        let log = std::fs::read_to_string(&log).unwrap();
        ["drain", "sweep"].iter().any(|part| log.contains(&format!("\"during\":\"{part}\"")))
    })
    .await;
    assert_eq!(gate().await, before);

    drop(left_running);
    stack.sql("DROP TABLE stampede_migrations; RENAME TABLE later TO stampede_migrations").await;
    stack.resume_drain(&sale).await;
    assert_eq!((sale.audited_units().await, &sale.audit().await["parked"]), ([2, 3, 0], &json!([])));
}

#[tokio::test]
async fn a_gate_or_a_claim_of_a_later_form_is_left_alone() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    let (gate, claims) = (sale.key("gate"), sale.key("claims"));
    stack.stop_drain(&sale).await;
    sale.sell_to(0..3).await;
    let stream_is_untouched = async |stack: &Stack, complaint: &str, length: i64| {
        eventually(complaint, async || stack.log().contains(complaint)).await;
        assert_eq!(stack.redis.ask::<i64>(&["XLEN", &claims]).await, length);
    };

    let phase: String = stack.redis.ask(&["HGET", &gate, "phase"]).await;
    stack.redis.ask::<()>(&["HSET", &gate, "phase", "30:open"]).await;
    let later_claim: String = stack.redis.ask(&["XADD", &claims, "*", "basket", "\u{1e}later"]).await;
    stack.resume_drain(&sale).await;
    stream_is_untouched(&stack, "found 30 where", 4).await;
    for request in [sale.buyer("ann").ask_token(), sale.admin("POST", "/rebuild")] {
        assert!(text(&request.await.refused(503, "unavailable")["detail"]).contains("newer release"));
    }

    stack.redis.ask::<()>(&["HSET", &gate, "phase", &phase]).await;
    stream_is_untouched(&stack, "has form 30", 4).await;

    stack.redis.ask::<()>(&["XDEL", &claims, &later_claim]).await;
    assert_eq!((sale.audited_units().await, &sale.audit().await["parked"]), ([2, 3, 0], &json!([])));
}
