//! Stores that lose data, go back in time or go away, with no operator to help.

use std::collections::HashMap;

use harness::redis_server::RedisServer;

use crate::prelude::*;

/// Forty of a hundred units are sold before `damage`, which gets the moment after the first twenty.
async fn survives(stack: &mut Stack, at_twenty: impl AsyncFnOnce(&mut Stack), damage: impl AsyncFnOnce(&mut Stack)) {
    let sale = stack.open_sale(100, &json!({})).await;
    let buy = async |buyer: usize| {
        let (buyer, url) = (sale.buyer(buyer), sale.buyer(buyer).token().await);
        (buyer.sees(&buyer.purchase(&url).insist().await.json, "confirmed").await, buyer, url)
    };
    let mut winners = crowd(20, buy).await;
    at_twenty(stack).await;
    winners.extend(crowd(20, |buyer| buy(20 + buyer)).await);

    damage(stack).await;
    for (order, buyer, url) in &winners {
        assert_eq!(buyer.purchase(url).insist().await.expect(200), *order);
        buyer.try_to_buy().await.refused(409, "limit_reached");
    }
    assert_eq!(wins(&crowd(200, async |buyer| sale.buyer(40 + buyer).try_to_buy().await).await), 60);
    assert_eq!(sale.audited_units().await, [0, 100, 0]);
    assert_eq!(sale.orders().await.len(), 100);
}

#[tokio::test]
async fn redis_is_flushed() {
    survives(&mut Stack::start().await, async |_| {}, async |stack| stack.redis.tell_all(&["FLUSHALL"]).await).await;
}

#[tokio::test]
async fn redis_loads_an_old_snapshot() {
    let snapshot = async |stack: &mut Stack| stack.redis.snapshot().await;
    survives(&mut Stack::start().await, snapshot, async |stack| stack.redis.roll_back().await).await;
}

#[tokio::test]
async fn a_stale_replica_is_promoted() {
    let folder = harness::scratch().unwrap();
    let redis = harness::redis_group::RedisGroup::single(folder.path()).await.unwrap();
    let mut replica = RedisServer::new(&folder.path().join("replica"), &redis.nodes[0].server.password).unwrap();
    replica.settings = format!("replicaof 127.0.0.1 {}", redis.nodes[0].server.port);
    replica.start().await.unwrap();
    let fall_behind = async |_: &mut Stack| {
        eventually("the copy", async || replica.ask(&["HLEN", "stampede:{drop}:orders"]).await == Ok(20)).await;
        replica.ask::<()>(&["REPLICAOF", "NO", "ONE"]).await.unwrap();
    };
    let take_over = async |stack: &mut Stack| stack.redis.nodes[0].proxy.redirect(replica.port);
    survives(&mut Plan::on(folder, redis, None).await.start().await, fall_behind, take_over).await;
}

#[tokio::test]
async fn one_key_of_a_gate_is_lost() {
    let evict = async |stack: &mut Stack| {
        stack.redis.ask::<()>(&["DEL", "stampede:{drop}:orders"]).await;
        eventually("the rebuild", async || stack.redis.ask::<i64>(&["HLEN", "stampede:{drop}:orders"]).await == 40)
            .await;
    };
    survives(&mut Stack::start().await, async |_| {}, evict).await;
}

#[tokio::test]
async fn a_flush_in_mid_crowd_breaks_no_promise() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(600, &json!({})).await;
    let seen = crowd(1500, async |number| {
        if number == 300 || number == 500 {
            stack.redis.tell_all(&["FLUSHALL"]).await;
        }
        let buyer = sale.buyer(number);
        let reply = buyer.try_to_buy().await;
        sleep_ms(40).await;
        if is_win(&reply) { buyer.poll(&reply.json).insist().await.json } else { Value::Null }
    })
    .await;

    let [available, held, _] = sale.audited_units().await;
    let orders = sale.orders().await;
    let ledger: HashMap<_, _> = orders.iter().map(|order| (text(&order["id"]), order)).collect();
    seen.iter()
        .filter(|order| order["status"] == "confirmed")
        .for_each(|order| assert_eq!(ledger[text(&order["id"])], order));
    assert_eq!((available + held, distinct(&orders, "buyer") as i64), (600, held));
}

#[tokio::test]
async fn pending_claims_survive_a_restart_of_redis_and_a_rebuild() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(3000, &json!({})).await;
    stack.stop_drain(&sale).await;
    sale.sell_to(0..1200).await;
    sale.admin("POST", "/rebuild").await.expect(200);
    sale.sell_to(1200..2400).await;

    stack.redis.kill();
    stack.redis.start().await;
    assert_eq!(sale.status().await["state"], "recovering");
    sale.buyer("ann").ask_token().await.refused(503, "recovering");
    stack.resume_drain(&sale).await;
    assert_eq!(sale.audited_units().await, [600, 2400, 0]);
}

/// `STAMPEDE_OUTAGE_SECONDS=60` runs it at full length.
#[tokio::test]
async fn purchases_go_on_as_pending_while_mysql_is_down() {
    let seconds = std::env::var("STAMPEDE_OUTAGE_SECONDS").map_or(6, |seconds| seconds.parse().unwrap());
    let stack = Stack::start().await;
    let sale = stack.open_sale(1000, &json!({})).await;
    stack.mysql_proxy.set(Mode::Cut);
    for buyer in (0..seconds * 2).map(|buyer| sale.buyer(buyer)) {
        let claim = buyer.try_to_buy().await.expect(202);
        sleep_ms(500).await;
        assert_eq!(buyer.poll(&claim).await.expect(200)["status"], "pending");
    }
    sale.admin("GET", "/orders").await.refused(503, "unavailable");

    stack.mysql_proxy.set(Mode::Pass);
    assert_eq!(sale.audited_units().await, [1000 - seconds * 2, seconds * 2, 0]);
}

#[tokio::test]
async fn a_flush_of_scripts_is_noticed_by_no_buyer() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(600, &json!({})).await;
    crowd(600, async |number| {
        if number % 50 == 0 {
            stack.redis.tell_all(&["SCRIPT", "FLUSH"]).await;
        }
        let buyer = sale.buyer(number);
        buyer.purchase(text(&buyer.ask_token().await.expect(201)["purchase_url"])).await.expect(202)
    })
    .await;
    assert_eq!(sale.audited_units().await, [0, 600, 0]);
}

#[tokio::test]
async fn a_repeated_claim_does_nothing_and_a_malformed_one_is_parked() {
    let mut stack = Stack::start().await;
    let (sale, claims) = (stack.open_sale(10, &json!({"per_buyer_limit": 5})).await, "stampede:{drop}:claims");
    stack.stop_drain(&sale).await;
    sale.sell_to(0..1).await;
    // One repeat now, one kept for later, and one whose quantity is -1.
    let repeat = "local fields = redis.call('XRANGE', KEYS[1], '-', '+')[1][2] \
                  for _, stream in ipairs({KEYS[1], KEYS[1] .. ':copy'}) do redis.call('XADD', stream, '*', unpack(fields)) end \
                  fields[2] = string.gsub(fields[2], 'pending\\1', 'pending\\255') redis.call('XADD', KEYS[1], '*', unpack(fields))";
    stack.redis.ask::<()>(&["XADD", claims, "*", "order", "nonsense"]).await;
    stack.redis.eval(claims, repeat).await;
    sale.sell_to(1..3).await;
    stack.resume_drain(&sale).await;
    assert_eq!(sale.audited_units().await, [7, 3, 0]);

    // With no bell, and long after the first time.
    let again = "redis.call('XADD', KEYS[1], '*', unpack(redis.call('XRANGE', KEYS[1] .. ':copy', '-', '+')[1][2]))";
    stack.redis.eval(claims, again).await;
    assert_eq!(sale.audited_units().await, [7, 3, 0]);
    let parked = sale.audit().await["parked"].take();
    assert_eq!((parked.as_array().unwrap().len(), text(&parked[0]["payload"])), (2, "nonsense"));
}

#[tokio::test]
async fn a_gate_that_is_ahead_of_a_restored_ledger_is_built_again() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    sale.sell_to(0..4).await;
    sale.drained().await;
    stack
        .sql(
            "BEGIN; UPDATE stampede_sales SET version = 2, order_count = 1; UPDATE stampede_items SET held = 1; \
             DELETE FROM stampede_orders WHERE sequence > 1; COMMIT",
        )
        .await;
    eventually("the gate to follow", async || sale.available().await == 9).await;
    assert_eq!(sale.audited_units().await, [9, 1, 0]);
}
