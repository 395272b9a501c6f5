//! Another server takes over, while the old one still answers.

use std::cell::Cell;

use harness::{
    app::WORKERS,
    free_port,
    mysql::{self, MysqlServer},
    random_secret,
    redis_group::RedisGroup,
    redis_server::RedisServer,
    scratch,
};

use crate::prelude::*;

/// A crowd buys all the stock while `upheaval` runs. Every order that was seen confirmed must stay.
pub async fn sell_through(sale: &Sale, upheaval: impl Future<Output = ()>) {
    let (is_over, next) = (Cell::new(false), Cell::new(0));
    let rush = crowd(8, async |_| {
        let mut confirmed = Vec::new();
        while !is_over.get() {
            let buyer = sale.buyer(next.replace(next.get() + 1));
            let claim = buyer.try_to_buy().await;
            sleep_ms(50).await;
            if is_win(&claim) {
                confirmed.extend(
                    Some(buyer.poll(&claim.json).insist().await.json).filter(|order| order["status"] == "confirmed"),
                );
            }
        }
        confirmed
    });
    let upheaval = async {
        eventually("some orders", async || sale.available().await < 99_950).await;
        upheaval.await;
        sale.buyer("afterwards").win_one().await;
        is_over.set(true);
    };
    let seen = join(rush, upheaval).await.0.concat();
    let [available, held, _] = sale.audited_units().await;
    let orders = sale.orders().await;
    assert!(seen.iter().all(|order| orders.contains(order)));
    assert_eq!((available + held, distinct(&orders, "buyer") as i64), (100_000, held));
}

/// With a replica of its Redis, which is level with it.
async fn stack_with_replica() -> (Stack, Sale, RedisServer) {
    let folder = scratch().unwrap();
    let redis = RedisGroup::single(folder.path()).await.unwrap();
    let mut replica = RedisServer::new(&folder.path().join("replica"), &redis.nodes[0].server.password).unwrap();
    replica.settings = format!("replicaof 127.0.0.1 {}", redis.nodes[0].server.port);
    replica.start().await.unwrap();
    eventually("the replica", async || replica.info("master_link_status").await == "up").await;
    let stack = Plan::on(folder, redis, None).await.start().await;
    let sale = stack.open_sale(100_000, &json!({})).await;
    eventually("the copy", async || {
        replica.ask(&["HGET", &sale.key("gate"), "phase"]).await == Ok("2:open".to_owned())
    })
    .await;
    (stack, sale, replica)
}

#[tokio::test]
async fn mysql_switches_over_in_mid_sale() {
    let (folder, password) = (scratch().unwrap(), &random_secret()[..32]);
    let start = async |id: u32| {
        let mut server = MysqlServer::new(&folder.path().join(format!("mysql-{id}")), password).unwrap();
        server.settings.extend(["--log-bin=binlog".into(), format!("--server-id={id}")]);
        server.start().await.map(|()| server).unwrap()
    };
    let (old, new) = join(start(1), start(2)).await;
    new.follow(&old).await.unwrap();
    let redis = RedisGroup::single(folder.path()).await.unwrap();
    let stack = Plan::on(folder, redis, Some(&old)).await.start().await;
    let sale = stack.open_sale(100_000, &json!({})).await;

    let switch_over = async {
        let tell = async |server: &MysqlServer, sql: &str| mysql::run(&server.url(""), sql).await;
        tell(&old, "SET GLOBAL read_only = 1").await.unwrap();
        let names_the_cause = |check: &Value| check["name"] == "mysql" && text(&check["detail"]).contains("read-only");
        eventually("the doctor to say why", async || stack.failing_checks().await.iter().any(names_the_cause)).await;
        eventually("the log to say why", async || stack.log().contains("MySQL is read-only")).await;

        // MariaDB lacks this level, and lets only root write.
        drop(tell(&old, "SET GLOBAL super_read_only = 1").await);
        let state = format!("SELECT version FROM {}.stampede_sales", stack.mysql_url.rsplit('/').next().unwrap());
        eventually("the replica to catch up", async || tell(&new, &state).await.ok() == tell(&old, &state).await.ok())
            .await;
        tell(&new, "STOP REPLICA; SET GLOBAL read_only = 0").await.unwrap();
        stack.mysql_proxy.lead_new_connections_to(new.port);
    };
    sell_through(&sale, switch_over).await;
    let later = Sale::draft(&stack.api, "later", 1).create().await;
    later.pay(&later.buyer("ann").win_one().await, "p").await.expect(200);
}

#[tokio::test]
async fn the_address_of_redis_moves_while_the_old_master_lives() {
    let (stack, sale, replica) = stack_with_replica().await;
    let take_over = async {
        replica.ask::<()>(&["REPLICAOF", "NO", "ONE"]).await.unwrap();
        stack.redis.nodes[0].proxy.lead_new_connections_to(replica.port);
        let epoch =
            async |server: &RedisServer| server.ask::<i64>(&["HGET", &sale.key("gate"), "epoch"]).await.unwrap();
        eventually("the drain to follow", async || epoch(&replica).await > epoch(&stack.redis.nodes[0].server).await)
            .await;
        // So long may an instance keep its connection to the old master, whose claims are lost.
        sleep_ms(4000).await;
    };
    sell_through(&sale, take_over).await;
}

#[tokio::test]
async fn of_two_redis_masters_one_serves_and_the_other_says_so() {
    let (mut stack, old_side, mut replica) = stack_with_replica().await;
    stack.workers.clear();
    replica.ask::<()>(&["REPLICAOF", "NO", "ONE"]).await.unwrap();
    let (mut app, port) = (stack.app.clone(), free_port());
    app.set("redis_url", replica.url()).watch(&[port]);
    let its_processes = (WORKERS.map(|worker| app.start_worker(worker).unwrap()), app.start_http(port).await.unwrap());
    let new_side = old_side.through(app.api(&[port]));

    // The old side has no drain, and nothing calls its /readyz.
    stack.stop_ticker();
    let orders = crowd(40, async |buyer| new_side.buyer(buyer).win_one().await).await;
    let poll_old_side = |order: &Value| old_side.buyer(text(&order["buyer"])).poll(order);
    crowd(40, async |index| poll_old_side(&orders[index]).await.refused(503, "recovering")).await;
    old_side.buyer("ann").ask_token().await.refused(503, "recovering");

    // Now each has a drain.
    stack.start_workers();
    stack.start_ticker();
    eventually("the log to say why", async || stack.log().contains("two servers act as master")).await;
    assert!(stack.failing_checks().await.iter().any(|check| check["name"] == "one_redis_master"));
    let recoveries = || stack.log().matches("gate_recovering").count();
    let before = recoveries();
    sleep_ms(7000).await;
    // A machine that stalls for seconds may hand the gate over, but they must not take turns.
    assert!(recoveries() - before <= 1);

    drop(its_processes);
    replica.kill();
    crowd(40, async |index| assert_eq!(poll_old_side(&orders[index]).insist().await.expect(200), orders[index])).await;
    old_side.buyer("ann").win_one().await;
    assert_eq!(old_side.audited_units().await, [100_000 - 41, 41, 0]);
}

#[tokio::test]
async fn a_side_with_no_drain_learns_from_its_readiness_call() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    stack.workers.clear();
    stack.sql("UPDATE stampede_sales SET epoch = epoch + 1").await;
    eventually("the gate to be sealed", async || sale.status().await["state"] == "recovering").await;
}
