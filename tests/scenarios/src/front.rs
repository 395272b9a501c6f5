//! The front: requests travel together, and each still fares as it would alone.

use std::time::Instant;

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use harness::{
    mysql::{self, MysqlServer},
    process::Signal,
    random_secret,
    redis_group::RedisGroup,
    scratch, victims,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::prelude::*;

async fn serve() -> Stack {
    Plan::new().await.serve(&[]).await
}

async fn begin(stack: &Stack, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut socket = TcpStream::connect(("127.0.0.1", stack.api.ports[0])).await.unwrap();
    socket.write_all(bytes.as_ref()).await.unwrap();
    socket
}

/// Up to the end of the connection.
async fn rest_of(mut socket: TcpStream) -> String {
    let mut bytes = Vec::new();
    drop(socket.read_to_end(&mut bytes).await);
    String::from_utf8_lossy(&bytes).into()
}

async fn scripts_run(stack: &Stack) -> usize {
    let counts: String = stack.redis.nodes[0].server.ask(&["INFO", "commandstats"]).await.unwrap();
    counts.split_once("cmdstat_evalsha:calls=").unwrap().1.split(',').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn every_reply_reaches_its_own_client_and_a_bad_request_fails_alone() {
    let stack = serve().await;
    let settings = json!({"per_buyer_limit": 9});
    let sales = join_all(["a", "b"].map(|id| Sale::draft(&stack.api, id, 100_000).with(&settings).create())).await;
    crowd(1500, async |number| {
        let (sale, quantity) = (&sales[number % 2], number % 9 + 1);
        let buyer = sale.buyer(number);
        let url = buyer.token().await;
        match number % 7 {
            0 => drop(buyer.purchase(&url).body("{").await.refused(400, "malformed")),
            1 => drop(sale.buyer("other").purchase(&url).await.refused(403, "invalid_token")),
            2 => {
                drop(buyer.poll(&json!({"id": format!("{number:032}")})).insist().await.refused(404, "order_not_found"))
            }
            // It hangs up, perhaps with its request in a batch.
            3 => drop(tokio::time::timeout(std::time::Duration::from_millis(1), buyer.ask_token().into_future()).await),
            _ => {}
        }
        let claim = buyer.purchase(&url).json(&json!({"quantity": quantity})).await.expect(202);
        assert_eq!(
            [&claim["sale"], &claim["buyer"], &claim["quantity"]],
            [&json!(sale.id), &json!(buyer.id), &json!(quantity)]
        );
        assert_eq!(buyer.sees(&claim, "confirmed").await["id"], claim["id"]);
        let paid = sale.pay(&claim, &format!("payment-{number}")).await.expect(200);
        assert_eq!([&paid["id"], &paid["payment_id"]], [&claim["id"], &json!(format!("payment-{number}"))]);
    })
    .await;
    for sale in &sales {
        assert_eq!((sale.audited_units().await[1], with_status(&sale.orders().await, "paid")), (0, 750));
    }
}

#[tokio::test]
async fn requests_that_wait_together_share_their_calls() {
    let stack = Plan::new().await.serve(&["--only=migrate,http"]).await;
    let sale = stack.open_sale(1000, &json!({})).await;
    let purchases = crowd(300, async |buyer| sale.buyer(buyer).purchase(&sale.buyer(buyer).token().await)).await;
    let before = scripts_run(&stack).await;
    assert!(victims::signal_spin(&stack.http[&stack.api.ports[0]], "purchase", Signal::SIGSTOP));
    let thaw = async {
        sleep_ms(1500).await;
        stack.http[&stack.api.ports[0]].signal(Signal::SIGCONT);
    };
    let (replies, ()) = join(join_all(purchases.into_iter().map(IntoFuture::into_future)), thaw).await;
    assert_eq!(wins(&replies), 300);
    assert!(scripts_run(&stack).await - before < 60);
}

#[tokio::test]
async fn nobody_else_can_use_the_batch_route_or_state_an_address() {
    let stack = serve().await;
    let sale = stack.open_sale(10, &json!({"limits": {"per_address_per_second": 0.001}})).await;
    for (buyer, status) in [("ann", 202), ("bob", 429)] {
        let mut purchase = sale.buyer(buyer).purchase(&sale.buyer(buyer).token().await);
        for name in ["spin-client-addr", "true-client-ip", "x-forwarded-for"] {
            purchase = purchase.header(name, &format!("192.0.2.{}", status % 256));
        }
        purchase.await.expect(status);
    }

    // One Spin has a key that the test knows, and the other has none.
    let (key, mut batch) = (random_secret(), Vec::new());
    let body = batch::Bytes::new(b"");
    batch::write(
        &batch::Request { method: "GET", target: "/healthz", peer: "192.0.2.1", headers: vec![], body, is_whole: true },
        &mut batch,
    );
    let [keyed, keyless] = [harness::free_port(), harness::free_port()];
    let _keyless = stack.app.spin_up(keyless, &["site"]).await.unwrap();
    let _keyed = stack.app.clone().set("batch_key", &key).spin_up(keyed, &["site"]).await.unwrap();
    let send = |port, key: &str| {
        stack.api.only(port).request("POST", "/_batch/site").header(batch::KEY_HEADER, key).body(batch.clone())
    };
    assert!(send(keyed, &key).await.body.ends_with(b"ok\n"));
    for (port, key) in [
        (keyed, ""),
        (keyed, &key[1..]),
        (keyless, ""),
        (keyless, &key),
        (stack.api.ports[0], ""),
        (stack.api.ports[0], &key),
    ] {
        send(port, key).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn a_slow_or_oversized_client_hurts_only_itself() {
    let stack = serve().await;
    let sale = stack.open_sale(100_000, &json!({})).await;
    sale.sell_to(0..30_000).await;
    sale.drained().await;
    let operator = format!("Host: a\r\nAuthorization: Bearer {}\r\n", stack.api.admin_token);
    let upload = format!(
        "POST /api/admin/sales/drop/orders HTTP/1.1\r\nHost: a\r\nContent-Length: 4194304\r\n\r\n{}",
        " ".repeat(4_000_000)
    );

    let _unread_export =
        begin(&stack, format!("GET /api/admin/sales/drop/orders?format=csv HTTP/1.1\r\n{operator}\r\n")).await;
    let _half_heads = crowd(200, |_| begin(&stack, "POST /api/sales/drop/tokens HTTP/1.1\r\nHo")).await;
    let _half_bodies =
        crowd(200, |_| begin(&stack, "POST /api/sales/drop/tokens HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")).await;
    // Between them these pass the budget for bodies.
    let mut stalled_uploads = FuturesUnordered::new();
    for _ in 0..13 {
        stalled_uploads.push(rest_of(begin(&stack, &upload).await));
    }
    let huge_head = format!("GET / HTTP/1.1\r\nCookie: {}\r\n\r\n", "a".repeat(80_000));
    assert!(rest_of(begin(&stack, huge_head).await).await.starts_with("HTTP/1.1 431"));
    let huge_body = format!("PUT /api/admin/sales/drop HTTP/1.1\r\n{operator}Content-Length: 99999999999\r\n\r\n");
    assert!(rest_of(begin(&stack, huge_body).await).await.contains("at most 2097152 bytes"));

    sale.pay(&sale.buyer("ann").win_one().await, "payment").await.expect(200);
    sale.sell_to(30_000..31_000).await;
    assert!(stalled_uploads.next().await.unwrap().contains("Too many large requests"));
    sale.drained().await;
    assert_eq!(sale.admin("GET", "/orders?format=csv").await.text().lines().count(), 31_002);
}

#[tokio::test]
async fn a_locked_sale_holds_up_no_other() {
    let stack = serve().await;
    let [stuck, free] = ["stuck", "free"].map(|id| Sale::draft(&stack.api, id, 1000));
    let (stuck, free) = join(stuck.create(), free.create()).await;
    let order = stuck.buyer("ann").win_one().await;
    let lock = stack.lock(&stuck).await;
    let claim = stuck.buyer("bob").try_to_buy().await.expect(202);
    let payments = crowd(50, async |_| stuck.pay(&order, "payment").insist().await.expect(200));
    let others = async {
        // Were each to sit out the 3 s that the drain or a payment waits for the lock, they would take minutes.
        let started = Instant::now();
        for buyer in 0..40 {
            free.pay(&free.buyer(buyer).win_one().await, &format!("payment-{buyer}")).await.expect(200);
        }
        assert!(started.elapsed().as_secs() < 50);
        assert_eq!(stuck.buyer("bob").poll(&claim).await.expect(200)["status"], "pending");
        drop(lock);
    };
    join(payments, others).await;
    assert_eq!(stuck.audited_units().await, [998, 1, 1]);
}

#[tokio::test]
async fn holds_stand_still_while_the_front_has_no_room_for_payments() {
    let stack = serve().await;
    let [a, b, free] = ["a", "b", "free"].map(|id| Sale::draft(&stack.api, id, 10));
    let (stuck, free) = join(join_all([a.create(), b.create()]), free.create()).await;
    let ann = free.buyer("ann");
    let order = ann.win_one().await;
    let expires_ms = async || ms(&ann.poll(&order).insist().await.expires_at());
    let (before_ms, _locks) = (expires_ms().await, join_all(stuck.iter().map(|sale| stack.lock(sale))).await);
    let jam = crowd(100_000, async |turn| {
        sleep_ms(turn as u64 % 128 * 5).await;
        stuck[turn % 2].pay(&order, "payment").await
    });
    tokio::select! {
        _ = jam => unreachable!("each waits for seconds"),
        () = eventually("the hold to be deferred", async || expires_ms().await > before_ms) => {}
    }
}

#[tokio::test]
async fn made_up_sales_keep_no_real_one_from_selling() {
    let stack = serve().await;
    let sale = stack.open_sale(50, &json!({})).await;
    let made_up = (0..1000).map(async |number| {
        Sale::draft(&stack.api, &format!("none-{number}"), 0)
            .buyer("bob")
            .ask_token()
            .insist()
            .await
            .refused(404, "sale_not_found")
    });
    join(join_all(made_up), crowd(50, async |buyer| sale.buyer(buyer).win_one().await)).await;
    assert_eq!(sale.audited_units().await, [0, 50, 0]);
}

#[tokio::test]
async fn no_reply_waits_for_anothers_turn_in_the_bucket() {
    let stack = serve().await;
    let sale = stack.open_sale(100, &json!({"limits": {"per_second": 2, "burst": 1, "wait_ms": 5000}})).await;
    let purchases = crowd(10, async |buyer| sale.buyer(buyer).purchase(&sale.buyer(buyer).token().await)).await;
    let mut waiting: FuturesUnordered<_> = purchases.into_iter().map(IntoFuture::into_future).collect();
    waiting.next().await.unwrap().expect(202);
    sale.buyer("ann")
        .purchase(&sale.path(&format!("/purchase/{}", "0".repeat(64))))
        .await
        .refused(403, "invalid_token");
    while waiting.next().now_or_never().flatten().is_some() {}
    assert!(!waiting.is_empty());
    assert!(waiting.all(async |reply| is_win(&reply)).await);
}

#[tokio::test]
async fn a_crowd_is_repeated_only_what_is_public_and_only_for_a_moment() {
    let stack = Plan::new().await.set("cors_origins", "http://a.test http://b.test").serve(&[]).await;
    let sale = stack.open_sale(1, &json!({})).await;
    let (ann, tag) = (sale.buyer("ann"), stack.api.get("/").await.header("etag").to_owned());
    let order = ann.win_one().await;
    crowd(2000, async |turn| {
        let origin = ["http://a.test", "http://b.test"][turn % 2];
        let refusal = sale.buyer(turn).ask_token().header("origin", origin).await;
        assert_eq!((refusal.code(), refusal.header("access-control-allow-origin")), ("all_held", origin));
        let (poller, status) = [(ann.clone(), 200), (sale.buyer("bob"), 404)][turn % 2].clone();
        poller.poll(&order).await.expect(status);
        let (name, value, status, encoding) =
            [("accept-encoding", "br", 200, "br"), ("if-none-match", &*tag, 304, ""), ("accept", "*/*", 200, "")]
                [turn % 3];
        let page = stack.api.get("/").header(name, value).await;
        assert!((page.status == status || page.status == 200) && page.header("content-encoding") == encoding);
    })
    .await;
    sale.cancel(&order).await.expect(200);
    sleep_ms(500).await;
    sale.buyer("bob").win_one().await;
    assert_eq!(sale.available().await, 0);
}

#[tokio::test]
async fn five_thousand_connections_are_served_and_those_past_the_bound_are_told_to_retry() {
    harness::process::allow_many_files().unwrap();
    let stack = Plan::new().await.serve(&["--max-connections=5250"]).await;
    let sale = stack.open_sale(5000, &json!({})).await;
    let requests = crowd(5000, async |buyer| {
        let (url, jwt) = (sale.buyer(buyer).token().await, sale.buyer(buyer).jwt);
        format!("POST {url} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {jwt}\r\nConnection: close\r\n\r\n")
    })
    .await;
    let sockets = crowd(5000, |_| begin(&stack, "")).await;

    let extra = crowd(300, |_| begin(&stack, "")).await;
    let shed = rest_of(begin(&stack, "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n").await).await;
    assert!(
        shed.starts_with("HTTP/1.1 503") && shed.contains("retry-after: 1") && shed.contains("unavailable"),
        "{shed}"
    );
    drop(extra);
    let buy = async |(mut socket, request): (TcpStream, String)| {
        socket.write_all(request.as_bytes()).await.unwrap();
        rest_of(socket).await
    };
    assert!(
        join_all(sockets.into_iter().zip(requests).map(buy))
            .await
            .iter()
            .all(|reply| reply.starts_with("HTTP/1.1 202"))
    );
    assert_eq!(sale.audited_units().await, [0, 5000, 0]);
}

#[tokio::test]
async fn a_lost_batch_is_unknown_one_never_sent_is_unavailable_and_spin_comes_back() {
    let stack = serve().await;
    let (sale, serve) = (stack.open_sale(10, &json!({})).await, &stack.http[&stack.api.ports[0]]);
    let ann = sale.buyer("the-unlucky-buyer");
    let url = ann.token().await;
    let sprung = stack.redis.nodes[0].proxy.trap(Snare::LoseReply, is_unlucky_claim);
    let kill = async {
        let _sprung = sprung.await;
        assert!(victims::signal_spin(serve, "purchase", Signal::SIGKILL));
    };
    join(ann.purchase(&url).into_future(), kill).await.0.refused(503, "outcome_unknown");
    let is_turned_away = async || {
        victims::signal_spin(serve, "purchase", Signal::SIGKILL);
        ann.purchase(&url).await.code() == "unavailable"
    };
    eventually("a request that finds Spin down", is_turned_away).await;

    assert!(victims::signal_spin(serve, "drain", Signal::SIGKILL));
    ann.purchase(&url).insist().await.expect(200);
    assert!(victims::signal_spin(serve, "purchase", Signal::SIGSTOP));
    sale.buyer("bob").win_one().await;
    assert!(stack.log().contains("it stopped answering"));
    assert_eq!(sale.audited_units().await, [8, 2, 0]);
}

#[tokio::test]
async fn no_load_takes_more_than_fifty_mysql_connections() {
    let (folder, data) = (scratch().unwrap(), scratch().unwrap());
    let mut server = MysqlServer::new(data.path(), &random_secret()).unwrap();
    server.start().await.unwrap();
    let (redis, shop) = (RedisGroup::single(folder.path()).await.unwrap(), Receiver::start().await.unwrap());
    let stack = Plan::on(folder, redis, Some(&server)).await.webhooks_to(&shop).serve(&[]).await;
    let sales = crowd(60, |number| Sale::draft(&stack.api, &format!("sale-{number}"), 100).create()).await;
    let orders = crowd(600, async |buyer| (buyer, sales[buyer % 60].buyer(buyer).win_one().await)).await;

    let act = async |(buyer, order): &(usize, Value)| {
        let sale = &sales[buyer % 60];
        let change =
            if buyer / 60 % 2 == 0 { sale.buyer(buyer).cancel(order) } else { sale.pay(order, &buyer.to_string()) };
        let others =
            [sale.admin("GET", "/orders"), stack.api.admin("GET", "/sales?limit=1"), sale.admin("GET", "/refunds")];
        for reply in join_all([change, others[buyer % 3].clone()].map(|request| request.insist())).await {
            reply.expect(200);
        }
    };
    join_all(orders.iter().map(act)).await;
    let most = mysql::run(&stack.mysql_url, "SHOW GLOBAL STATUS LIKE 'Max_used_connections'").await.unwrap();
    assert!(most[0][1].parse::<usize>().unwrap() <= 50, "{most:?}");
}
