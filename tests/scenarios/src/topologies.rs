//! Each way to run Redis, on real servers.

use std::fs;

use harness::{
    free_port,
    nginx::make_certificate,
    process::Process,
    programs,
    redis_group::{Node, RedisGroup},
    redis_server, scratch,
};

use crate::{failovers::sell_through, prelude::*};

async fn on_single(prepare: impl AsyncFnOnce(&mut Node, &std::path::Path)) -> Plan {
    let folder = scratch().unwrap();
    let mut redis = RedisGroup::unstarted(folder.path()).await.unwrap();
    prepare(&mut redis.nodes[0], folder.path()).await;
    redis.start().await;
    Plan::on(folder, redis, None).await
}

async fn makes_a_sale_and_recovers(stack: &Stack) {
    let sale = stack.open_sale(3, &json!({"limits": {"per_second": 100.5, "per_address_per_second": 100.5}})).await;
    sale.pay(&sale.buyer("ann").win_one().await, "p").await.expect(200);
    stack.redis.tell_all(&["FLUSHALL"]).await;
    sale.buyer("bob").win_one().await;
    assert_eq!(sale.audited_units().await, [1, 1, 1]);
}

#[tokio::test]
async fn a_cluster_fails_over_in_mid_sale() {
    let folder = scratch().unwrap();
    let redis = RedisGroup::cluster(folder.path(), 3, true).await.unwrap();
    let mut stack = Plan::on(folder, redis, None).await.start().await;
    // The node that dies holds the sale, and is also the one in redis_url, where the workers subscribe.
    let sale = Sale::draft(&stack.api, "b", 100_000).create().await;
    assert_eq!(stack.redis.owner(&sale.key("gate")).await, 0);
    sell_through(&sale, async { stack.redis.nodes[0].server.kill() }).await;
    assert_eq!(stack.redis.nodes[3].server.info("role").await, "master");
}

#[tokio::test]
async fn a_cluster_spreads_sales_and_reshards_in_mid_sale() {
    let folder = scratch().unwrap();
    let redis = RedisGroup::cluster(folder.path(), 3, false).await.unwrap();
    let stack = Plan::on(folder, redis, None).await.start().await;
    for (id, shard) in [("b", 0), ("c", 1), ("a", 2)] {
        let sale = Sale::draft(&stack.api, id, 1).create().await;
        sale.buyer("ann").win_one().await;
        assert_eq!(stack.redis.owner(&sale.key("gate")).await, shard);
    }

    let sale = stack.open_sale(100_000, &json!({})).await;
    let owner = stack.redis.owner(&sale.key("gate")).await;
    let (from, to) = (&stack.redis.nodes[owner], &stack.redis.nodes[(owner + 1) % 3]);
    let reshard = async {
        let slot = from.server.ask::<u16>(&["CLUSTER", "KEYSLOT", "drop"]).await.unwrap().to_string();
        let (from_id, to_id, port) = (from.cluster_id().await, to.cluster_id().await, to.server.port.to_string());
        to.server.ask::<()>(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &from_id]).await.unwrap();
        from.server.ask::<()>(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &to_id]).await.unwrap();
        for key in from.server.ask::<Vec<String>>(&["CLUSTER", "GETKEYSINSLOT", &slot, "100"]).await.unwrap() {
            from.server
                .ask::<()>(&["MIGRATE", "127.0.0.1", &port, &key, "0", "5000", "AUTH", &to.server.password])
                .await
                .unwrap();
            sleep_ms(100).await;
        }
        eventually("a request to follow ASK", async || {
            to.server.ask::<String>(&["INFO", "commandstats"]).await.unwrap().contains("cmdstat_asking")
        })
        .await;
        for node in [to, from] {
            node.server.ask::<()>(&["CLUSTER", "SETSLOT", &slot, "NODE", &to_id]).await.unwrap();
        }
    };
    sell_through(&sale, reshard).await;
}

#[tokio::test]
async fn sentinel_fails_over_in_mid_sale() {
    let folder = scratch().unwrap();
    let mut redis = RedisGroup::single(folder.path()).await.unwrap();
    let (password, master_port) = (redis.nodes[0].server.password.clone(), redis.nodes[0].server.port);
    let mut replica = Node::new(&folder.path().join("replica"), &password).await.unwrap();
    replica.server.settings = format!("replicaof 127.0.0.1 {master_port}");
    replica.server.start().await.unwrap();
    eventually("the replica", async || replica.server.info("master_link_status").await == "up").await;
    redis.nodes.push(replica);

    let (port, settings) = (free_port(), folder.path().join("sentinel.conf"));
    let watch = format!("sentinel monitor shop 127.0.0.1 {master_port} 1\nsentinel auth-pass shop {password}");
    fs::write(&settings, format!("bind 127.0.0.1\nport {port}\n{watch}\nsentinel down-after-milliseconds shop 2000\n"))
        .unwrap();
    let (mut command, url) = (programs::REDIS.command().unwrap(), format!("redis://127.0.0.1:{port}"));
    let sentinel =
        Process::start(command.arg(settings).arg("--sentinel"), Some(&folder.path().join("sentinel.log"))).unwrap();
    let knows_replica =
        async || redis_server::ask::<String>(&url, &["INFO"]).await.is_ok_and(|info| info.contains("slaves=1"));
    let _sentinel = sentinel.ready("Sentinel", knows_replica).await.unwrap();

    let plan = Plan::on(folder, redis, None).await.set("sentinel_master", "shop");
    let mut stack = plan.set("sentinel_urls", &format!("redis://127.0.0.1:{} {url}", free_port())).start().await;
    let sale = stack.open_sale(100_000, &json!({})).await;
    sell_through(&sale, async { stack.redis.nodes[0].server.kill() }).await;
    assert_eq!(stack.redis.nodes[1].server.info("role").await, "master");
}

#[tokio::test]
async fn a_read_only_replica_takes_no_claim() {
    let stack = on_single(async |_, _| {}).await.start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    let ann = sale.buyer("ann");
    let url = ann.token().await;
    sale.buyer("bob").win_one().await;

    stack.redis.tell_all(&["REPLICAOF", "127.0.0.1", &free_port().to_string()]).await;
    crowd(10, async |_| ann.purchase(&url).await.refused(503, "unavailable")).await;
    stack.redis.tell_all(&["REPLICAOF", "NO", "ONE"]).await;
    assert_eq!(sale.audited_units().await, [9, 1, 0]);
    ann.purchase(&url).insist().await.expect(202);
}

#[tokio::test]
async fn an_acl_user_needs_only_the_documented_rights() {
    let manual = fs::read_to_string(harness::root("docs/deployment.md")).unwrap();
    let rule = manual.lines().find(|line| line.starts_with("user stampede")).unwrap().replace("PASSWORD", "p@ss/word");
    let plan = on_single(async |node, _| node.server.settings = rule).await;
    let url = format!("redis://stampede:p%40ss%2Fword@127.0.0.1:{}/2", plan.0.redis.nodes[0].proxy.port);
    let stack = plan.set("redis_url", &url).start().await;
    makes_a_sale_and_recovers(&stack).await;
    assert_eq!(stack.redis.nodes[0].server.info("acl_access_denied_cmd").await.parse().unwrap_or(0), 0);
}

#[tokio::test]
async fn redis_over_tls() {
    let port = free_port();
    let mut plan = on_single(async |node, folder| {
        make_certificate(folder).await.unwrap();
        let files = format!("tls-cert-file {0}/certificate.pem\ntls-key-file {0}/key.pem", folder.display());
        node.server.settings = format!("tls-port {port}\ntls-auth-clients no\n{files}");
    })
    .await;
    let url = plan.0.redis.nodes[0].server.url_at(port).replace("redis:", "rediss:");
    plan.0.app.reach("redis_url", "redis_allow", &url).unwrap();
    plan.0.app.environment.push(("SSL_CERT_FILE", plan.0.folder().join("certificate.pem")));
    makes_a_sale_and_recovers(&plan.start().await).await;
}

#[tokio::test]
async fn valkey() {
    let stack = on_single(async |node, _| node.server.program = programs::VALKEY.path().unwrap()).await.start().await;
    assert_eq!(stack.redis.nodes[0].server.info("server_name").await, "valkey");
    makes_a_sale_and_recovers(&stack).await;
}

#[tokio::test]
async fn tls_that_is_asked_for_is_never_left_out() {
    // MySQL's certificate is its own, so a connection that works has no TLS.
    for (variable, query) in
        [("mysql_url", "?require_ssl=true"), ("mysql_url", "?ssl=true"), ("redis_url", "?ssl=true")]
    {
        let plan = Plan::new().await;
        let url = format!("{}{query}", plan.0.app.variables[variable]);
        let stack = plan.set(variable, &url).start_bare().await;
        let checks = stack.api.admin("GET", "/doctor").await.expect(200)["checks"].take();
        let store = checks.as_array().unwrap().iter().find(|check| variable.starts_with(text(&check["name"]))).unwrap();
        assert_eq!(store["ok"], false, "{variable}{query}");
    }
}
