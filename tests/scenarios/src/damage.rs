//! Part of what Redis holds is lost or altered. It heals by itself, and no winner is told of a loss.

use std::cell::Cell;

use crate::prelude::*;

/// Each is the name of a key, and Lua that damages it. `ARGV[1]` is a winner's order.
const DAMAGES: [(&str, &str); 14] = [
    ("buyers", "redis.call('DEL', KEYS[1])"),
    ("buyers", "redis.call('HSET', KEYS[1], 'ann', 'garbled')"),
    ("orders", "redis.call('DEL', KEYS[1])"),
    ("orders", "redis.call('HDEL', KEYS[1], ARGV[1])"),
    ("orders", "redis.call('HSET', KEYS[1], ARGV[1], 'garbled')"),
    ("orders", "redis.call('SET', KEYS[1], 'of another type')"),
    ("gate", "redis.call('HSET', KEYS[1], 'item:42', 'garbled')"),
    ("gate", "redis.call('HDEL', KEYS[1], 'item:42')"),
    ("gate", "redis.call('HSET', KEYS[1], 'rules', 'garbled')"),
    ("gate", "redis.call('HSET', KEYS[1], 'settings', 'garbled')"),
    ("gate", "redis.call('HSET', KEYS[1], 'key', string.char(255))"),
    ("gate", "redis.call('HSET', KEYS[1], 'left', 0)"),
    ("gate", "redis.call('SET', KEYS[1], 'of another type')"),
    (
        "gate",
        "local form, rules = cmsgpack.unpack(redis.call('HGET', KEYS[1], 'rules')) rules.paused = true \
         redis.call('HSET', KEYS[1], 'rules', cmsgpack.pack(form, rules))",
    ),
];

#[tokio::test]
async fn a_damaged_gate_heals_under_traffic() {
    let stack = Stack::start().await;
    crowd(DAMAGES.len(), async |index| {
        let (sale, (key, damage)) =
            (Sale::draft(&stack.api, &format!("sale-{index}"), 9999).create().await, DAMAGES[index]);
        let (ann, is_healed) = (sale.buyer("ann"), Cell::new(false));
        let order = ann.win_one().await;
        let epoch = async || stack.sql(&format!("SELECT epoch FROM stampede_sales WHERE id = '{}'", sale.id)).await;
        let first_epoch = epoch().await;
        stack.redis.eval(&sale.key(key), &damage.replace("ARGV[1]", &order["id"].to_string())).await;

        let trade = async {
            for buyer in (0..).take_while(|_| !is_healed.get()) {
                sale.status().await;
                sale.buyer(buyer).try_to_buy().await;
                assert_eq!(ann.poll(&order).insist().await.json, order, "{key}: {damage}");
                assert_eq!(
                    ann.request("GET", "/orders").insist().await.json["data"],
                    json!([order]),
                    "{key}: {damage}"
                );
                sleep_ms(100).await;
            }
        };
        let heal = async {
            eventually(&format!("a rebuild after {key}: {damage}"), async || epoch().await != first_epoch).await;
            is_healed.set(true);
        };
        join(trade, heal).await;
        sale.buyer("afterwards").win_one().await;
        sale.audited_units().await;
    })
    .await;
}

#[tokio::test]
async fn a_wrong_value_in_one_record_heals_in_a_quiet_moment() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(9, &json!({})).await;
    let order = sale.buyer("ann").win_one().await;
    let altered = |field: &str, pattern: &str, forged: &str| {
        let record = format!("redis.call('HGET', KEYS[1], {field})");
        format!("redis.call('HSET', KEYS[1], {field}, (string.gsub({record}, '{pattern}', '{forged}', 1)))")
    };
    let epoch = async || stack.sql("SELECT epoch FROM stampede_sales").await;
    for (key, damage) in
        [("orders", altered(&order["id"].to_string(), "CNY", "JPY")), ("buyers", altered("'ann'", "\\1", "\\2"))]
    {
        let first_epoch = epoch().await;
        stack.redis.eval(&sale.key(key), &damage).await;
        eventually(&format!("a rebuild after {damage}"), async || epoch().await != first_epoch).await;
        assert_eq!(sale.audited_units().await, [8, 1, 0]);
    }
}

#[tokio::test]
async fn the_ledger_confirms_no_price_that_was_never_asked() {
    let mut stack = Stack::start().await;
    let mut sale = stack.open_sale(3, &json!({})).await;
    let (ann, bob) = (sale.buyer("ann"), sale.buyer("bob"));
    stack.stop_all_upkeep(&sale).await;
    let before_the_edit = ann.try_to_buy().await.expect(202);
    sale.edit(&json!({"items": [{"sku": "42", "name": "Dearer", "price": 70_000, "stock": 3}]})).await;
    stack.redis.falsify_item(&sale, "price", 1).await;
    let bargain = bob.try_to_buy().await.expect(202);
    assert_eq!(bargain["amount"], 1);
    sale.edit(&json!({"title": "An edit that changes no price"})).await;

    stack.resume_drain(&sale).await;
    assert_eq!(ann.sees(&before_the_edit, "confirmed").await["amount"], 59_900);
    assert_eq!(bob.sees(&bargain, "rejected").await["reason"], "price_changed");
    eventually("the gate to heal", async || sale.audit().await["ok"] == true).await;
    assert_eq!(bob.win_one().await["amount"], 70_000);
}

#[tokio::test]
async fn a_place_outlives_the_loss_of_its_record() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({"line": {"turn_seconds": 60}, "starts_at": in_seconds(600.0)})).await;
    let ann = sale.buyer("ann");
    let ticket = ann.request("POST", "/line").await.expect(201)["ticket"].take();
    sale.drained().await;
    stack.redis.ask::<()>(&["HDEL", &sale.key("line"), "bann"]).await;
    assert_eq!(ann.place().await["ticket"], ticket);
}

#[tokio::test]
async fn a_catalogue_that_has_lost_a_sale_does_not_deny_it() {
    let stack = Plan::new().await.start_bare().await;
    let migrate = || stack.api.admin("POST", "/migrate").insist();
    migrate().await.expect(200);
    let sale = stack.open_sale(1, &json!({})).await;
    let is_not_denied = async || assert_ne!(stack.api.get(&sale.path("")).await.code(), "sale_not_found");

    // Redis is flushed after the catalogue has been read, and before it is marked as whole.
    stack.redis.ask::<()>(&["DEL", "stampede:{_}:replid"]).await;
    let node = &stack.redis.nodes[stack.redis.owner("stampede:{_}:sales").await];
    let sprung = node.proxy.trap(Snare::Delay, holding("changes"));
    let flush = async {
        let _sprung = sprung.await;
        stack.redis.tell_all(&["FLUSHALL"]).await;
    };
    join(migrate(), flush).await;
    is_not_denied().await;

    migrate().await.expect(200);
    stack.redis.ask::<()>(&["DEL", "stampede:{_}:sales"]).await;
    is_not_denied().await;
}
