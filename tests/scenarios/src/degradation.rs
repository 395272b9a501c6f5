//! A store that is dead, hung, full or read-only gives a polite 503, and service returns by itself.

use crate::prelude::*;

#[tokio::test]
async fn a_dead_redis_takes_no_page_down() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    let ann = sale.buyer("ann");
    let url = ann.token().await;

    stack.redis.kill();
    for request in
        [ann.ask_token(), stack.api.get(&sale.path("")), stack.api.get("/api/sales"), stack.api.get("/readyz")]
    {
        request.await.refused(503, "unavailable");
    }
    ann.purchase(&url).await.refused(503, "unavailable");
    for page in ["/", "/sales/drop", "/healthz"] {
        stack.api.get(page).await.expect(200);
    }

    stack.redis.start().await;
    ann.sees(&ann.purchase(&url).insist().await.expect(202), "confirmed").await;
    let password = &stack.redis.nodes[0].server.password;
    assert!(!stack.log().contains(password) && !stack.log().contains(url.rsplit('/').next().unwrap()));
}

#[tokio::test]
async fn a_hung_redis_is_given_up_on_and_then_left_alone() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    stack.workers.clear();
    stack.stop_ticker();
    let mut ann = sale.buyer("ann");
    ann.sale.api = stack.api.only(stack.api.ports[0]);
    ann.token().await;

    stack.redis.proxies().for_each(|proxy| proxy.set(Mode::Hang));
    ann.ask_token().await.refused(503, "unavailable");
    // Were each of these to wait out its own deadline, they would take minutes.
    let started = std::time::Instant::now();
    for _ in 0..200 {
        ann.ask_token().await.refused(503, "unavailable");
    }
    assert!(started.elapsed().as_secs() < 60);

    stack.redis.proxies().for_each(|proxy| proxy.set(Mode::Pass));
    ann.token().await;
}

#[tokio::test]
async fn a_hung_mysql_holds_up_no_buyer_and_no_operator() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    let ann = sale.buyer("ann");
    let order = ann.win_one().await;

    stack.mysql_proxy.set(Mode::Hang);
    crowd(40, async |_| sale.admin("GET", "/orders").await.refused(503, "unavailable")).await;
    sale.pay(&order, "p").await.refused(503, "unavailable");
    ann.cancel(&order).await.refused(503, "unavailable");
    sale.buyer("bob").try_to_buy().await.expect(202);

    stack.mysql_proxy.set(Mode::Pass);
    sale.pay(&order, "p").insist().await.expect(200);
    assert_eq!(sale.audited_units().await, [8, 1, 1]);
}

#[tokio::test]
async fn a_commit_whose_reply_is_lost_is_unknown_and_safe_to_repeat() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    let order = sale.buyer("ann").win_one().await;
    // Nothing else may speak to MySQL meanwhile.
    stack.stop_drain(&sale).await;
    stack.stop_ticker();
    stack.http.clear();
    stack.start_http().await.unwrap();

    // After the payment's id has gone by, the sale's row is written, and the next statement with no values is COMMIT.
    let mut has_begun = false;
    drop(stack.mysql_proxy.trap(Snare::LoseReply, move |request| {
        has_begun |= holding("the-payment")(request);
        has_begun && request.len() == 14 && request[4] == 0x17
    }));
    sale.pay(&order, "the-payment").await.refused(503, "outcome_unknown");
    assert_eq!(sale.pay(&order, "the-payment").insist().await.expect(200)["status"], "paid");
    assert_eq!((sale.refunds().await.len(), sale.audited_units().await), (0, [9, 0, 1]));
}

#[tokio::test]
async fn a_failure_after_a_commit_does_not_say_that_nothing_happened() {
    let mut stack = Stack::start().await;
    stack.workers.clear();
    stack.stop_ticker();
    let sale = Sale::draft(&stack.api, "drop", 1);
    // The gate is filled after the commit, and from then on MySQL is away.
    let node = stack.redis.owner(&sale.key("gate")).await;
    let sprung = stack.redis.nodes[node].proxy.trap(Snare::Delay, holding("Aurora runner"));
    let cut_mysql = async {
        let _sprung = sprung.await;
        stack.mysql_proxy.set(Mode::Cut);
    };
    join(sale.put().into_future(), cut_mysql).await.0.refused(503, "outcome_unknown");
    stack.mysql_proxy.set(Mode::Pass);
    sale.put().insist().await.expect(200);
}

#[tokio::test]
async fn a_full_redis_takes_no_claim_and_still_drains() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    sale.buyer("first").win_one().await;
    stack.mysql_proxy.set(Mode::Cut);
    let (ann, bob) = (sale.buyer("ann"), sale.buyer("bob"));
    let url = ann.token().await;
    let claim = ann.purchase(&url).await.expect(202);

    stack.redis.tell_all(&["CONFIG", "SET", "maxmemory", "1"]).await;
    bob.purchase(&bob.token().await).await.refused(503, "unavailable");
    ann.purchase(&url).await.expect(200);
    stack.mysql_proxy.set(Mode::Pass);
    ann.sees(&claim, "confirmed").await;
    assert_eq!(sale.audited_units().await, [8, 2, 0]);

    // Workers that start now cannot even subscribe.
    stack.workers.clear();
    stack.start_workers();
    sleep_ms(2000).await;
    stack.redis.tell_all(&["CONFIG", "SET", "maxmemory", "0"]).await;
    bob.win_one().await;
}
