//! The shipped nginx.conf in front of two Spin processes.

use std::{fs, process::Command};

use harness::nginx::{BALANCER, Nginx};

use crate::prelude::*;

async fn behind_nginx() -> (Stack, Nginx) {
    let mut stack = Plan::new().await.set("trusted_proxies", "127.0.0.1").start().await;
    let nginx = Nginx::start(stack.folder(), &stack.api.ports).await.unwrap();
    stack.api = stack.api.only(nginx.port);
    (stack, nginx)
}

async fn curl(arguments: &[&str]) -> String {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--noproxy", "*"]).args(arguments);
    String::from_utf8(tokio::process::Command::from(curl).output().await.unwrap().stdout).unwrap()
}

#[tokio::test]
async fn a_sale_passes_through_with_nothing_private_cached_or_logged() {
    let (mut stack, nginx) = behind_nginx().await;
    let sale = stack.open_sale(100, &json!({"per_buyer_limit": 2, "limits": {"repeat_seconds": 600}})).await;
    let orders = crowd(50, async |buyer| sale.buyer(buyer).win_one().await).await;
    assert_eq!(distinct(&orders, "buyer"), 50);
    let owner = sale.buyer(text(&orders[0]["buyer"]));
    owner.poll(&orders[0]).await.expect(200);
    sale.buyer("other").poll(&orders[0]).await.refused(404, "order_not_found");
    sale.admin("GET", "").await.expect(200);
    stack.api.get("/api/admin/sales/drop").await.refused(401, "unauthorized");
    assert!(owner.try_to_buy().await.header("retry-after").parse::<u32>().unwrap() > 500);
    for cache in ["pages", "moments"] {
        assert_eq!(fs::read_dir(nginx.folder.join(cache)).unwrap().count(), 0);
    }

    let url = owner.token().await;
    owner.purchase(&url).body(" ".repeat(5000)).await.refused(413, "too_large");
    stack.http.clear();
    assert_eq!(owner.purchase(&url).await.status, 503);
    let logs = || ["access.log", "error.log"].map(|log| fs::read_to_string(nginx.folder.join(log)).unwrap()).concat();
    eventually("the log", async || logs().contains(r#"/purchase/-","status":503"#)).await;
    assert!(!logs().contains(url.rsplit('/').next().unwrap()));
}

#[tokio::test]
async fn status_and_sold_out_refusals_do_not_reach_spin() {
    let (stack, nginx) = behind_nginx().await;
    let sale = stack.open_sale(1, &json!({})).await;
    let order = sale.buyer("ann").win_one().await;

    let bob = sale.buyer("bob");
    for _ in 0..500 {
        bob.ask_token().await.refused(409, "all_held");
        stack.api.get(&sale.path("")).await.expect(200);
    }
    sale.cancel(&order).await.expect(200);
    sleep_ms(1000).await;
    bob.ask_token().await.expect(201);

    // Only what passes the cache is logged.
    let log = || fs::read_to_string(nginx.folder.join("access.log")).unwrap();
    eventually("the log", async || log().matches(r#"tokens","status":201"#).count() == 2).await;
    assert!(log().lines().count() < 250, "{}", log().lines().count());
}

#[tokio::test]
async fn the_fallback_is_friendly_and_true_when_spin_is_down() {
    let (mut stack, _nginx) = behind_nginx().await;
    let sale = stack.open_sale(10, &json!({})).await;
    let page = stack.api.get("/").await;
    let ann = sale.buyer("the-unlucky-buyer");
    let url = ann.token().await;

    let node = stack.redis.owner(&sale.key("gate")).await;
    let sprung = stack.redis.nodes[node].proxy.trap(Snare::Delay, holding(&ann.id));
    let kill = async {
        let _sprung = sprung.await;
        stack.http.clear();
    };
    join(ann.purchase(&url).into_future(), kill).await.0.refused(503, "outcome_unknown");
    eventually("nginx to find both down", async || ann.purchase(&url).await.code() == "unavailable").await;
    sleep_ms(2100).await;
    assert_eq!(stack.api.get("/").await.text(), page.text());
    let unseen = stack.api.get("/sales/drop").await;
    assert!(unseen.status == 503 && unseen.text().contains("try again by itself"));
}

#[tokio::test]
async fn tls_is_served_and_each_address_is_its_own() {
    let (stack, nginx) = behind_nginx().await;
    let certificate = nginx.folder.join("certificate.pem");
    let secure = format!("https://127.0.0.1:{}/readyz", nginx.tls_port);
    assert_eq!(curl(&["--cacert", certificate.to_str().unwrap(), &secure]).await, "ready\n");

    let sale = stack.open_sale(10, &json!({"limits": {"per_address_per_second": 0.01}})).await;
    let direct = [("127.0.0.2", "pending"), ("127.0.0.3", "pending"), ("127.0.0.2", "too_fast")];
    for (buyer, (address, outcome)) in direct.into_iter().chain([(BALANCER, "pending"); 2]).enumerate() {
        let (url, chosen) =
            (stack.api.url(&sale.buyer(buyer).token().await), format!("X-Forwarded-For: 192.0.2.{buyer}"));
        let sign_in = ["--oauth2-bearer", &sale.buyer(buyer).jwt];
        assert!(
            curl(&[&sign_in[..], &["--interface", address, "--header", &chosen, "--data", "", &url]].concat())
                .await
                .contains(outcome)
        );
    }

    let flood = curl(&["--parallel", "--interface", "127.0.0.4", &stack.api.url("/api/sales/drop?n=[1-10000]")]).await;
    assert!(flood.contains(r#""status":429,"code":"too_fast""#));
}

#[tokio::test]
async fn no_request_changes_what_another_url_gives() {
    let (stack, _nginx) = behind_nginx().await;
    stack.open_sale(1, &json!({})).await;
    Sale::draft(&stack.api, "other", 1).create().await;
    for odd in ["/sales/..%2Fapi%2Fsales%2Fdrop", "/sales/%2e%2e/client.js", "/x/../api/admin/sales", "//client.js"] {
        stack.api.get(odd).await.refused(400, "malformed");
    }
    for odd in ["/api/sales?%6cimit=1", "/api/sales/%64rop", "/%63lient.js"] {
        assert_ne!(stack.api.get(odd).await.status, 0);
    }
    assert_eq!(stack.api.get("/api/sales").await.expect(200)["data"].as_array().unwrap().len(), 2);
    assert_eq!(stack.api.get("/api/sales/drop").await.expect(200)["id"], "drop");
    assert!(stack.api.get("/client.js").await.header("content-type").starts_with("text/javascript"));
    // Nor does a cached reply stand in for a URL that the app would refuse.
    stack.api.get("/api/sales/%64rop").await.refused(404, "sale_not_found");
}
