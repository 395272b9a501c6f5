//! Processes that die, or freeze, at each step of their work.

use harness::{process::Signal, proxy::Sprung};

use crate::prelude::*;

/// Whichever process drains.
fn drainers(stack: &Stack) -> Vec<&harness::process::Process> {
    if stack.is_portable() {
        stack.http.values().collect()
    } else {
        stack.workers.iter().map(|(_, process)| process).collect()
    }
}

async fn replace_drainers(stack: &mut Stack, sprung: Sprung) {
    stack.workers.clear();
    if stack.is_portable() {
        stack.http.clear();
    }
    drop(sprung);
    stack.start_workers();
    stack.start_http().await.unwrap();
}

/// Catches the first request after the one that holds `marker`, and `skipped` more, that `counts`.
fn after(marker: &str, skipped: usize, counts: fn(&[u8]) -> bool) -> impl FnMut(&[u8]) -> bool + use<> {
    let (is_marker, mut left) = (holding(marker), None);
    move |request| {
        left = left.or(is_marker(request).then_some(skipped + 1));
        left = left.map(|left| left - usize::from(counts(request)));
        left == Some(0)
    }
}

#[tokio::test]
async fn the_drain_is_killed_at_each_step_of_a_batch() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(100, &json!({})).await;
    let node = stack.redis.owner(&sale.key("gate")).await;
    sale.sell_to(0..10).await;
    sale.drained().await;

    // A statement is prepared, then executed. The insert is followed by the item, the sale and the commit.
    let executes = |request: &[u8]| request.get(4) == Some(&0x17);
    for (round, snare) in
        [Snare::LoseReply, Snare::LoseReply, Snare::LoseRequest, Snare::LoseReply, Snare::LoseRequest, Snare::LoseReply]
            .into_iter()
            .enumerate()
    {
        let buyers = 10 + round * 10..20 + round * 10;
        stack.stop_drain(&sale).await;
        sale.sell_to(buyers).await;
        let sprung = match round {
            0 => stack.mysql_proxy.trap(snare, after("\tconfirmed", 0, executes)),
            1 => stack.mysql_proxy.trap(snare, after("\tconfirmed", 1, executes)),
            2 | 3 => stack.mysql_proxy.trap(snare, after("\tconfirmed", 3, executes)),
            _ => stack.redis.nodes[node].proxy.trap(snare, holding("confirmed")),
        };
        stack.resume_drain(&sale).await;
        let sprung = sprung.await.unwrap();
        // The next drain need not wait for the dead one's lease.
        stack.redis.ask::<()>(&["DEL", &sale.key("lease")]).await;
        replace_drainers(&mut stack, sprung).await;
        assert_eq!(sale.audited_units().await[1], 20 + round as i64 * 10, "round {round}");
    }
    assert_eq!(distinct(&sale.orders().await, "buyer"), 70);
}

#[tokio::test]
async fn the_drain_is_killed_while_two_batches_overlap() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(7000, &json!({})).await;
    let node = stack.redis.owner(&sale.key("gate")).await;
    stack.stop_drain(&sale).await;
    sale.sell_to(0..6500).await;

    // The gate has heard of part of the second batch, and MySQL is taking the third.
    let sprung = stack.redis.nodes[node].proxy.trap(Snare::LoseRequest, holding("buyer-3000"));
    stack.resume_drain(&sale).await;
    let sprung = sprung.await.unwrap();
    stack.redis.ask::<()>(&["DEL", &sale.key("lease")]).await;
    replace_drainers(&mut stack, sprung).await;
    assert_eq!(sale.audited_units().await, [500, 6500, 0]);
}

#[tokio::test]
async fn the_drain_is_killed_in_the_midst_of_a_rebuild() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(2000, &json!({})).await;
    sale.sell_to(0..1500).await;
    sale.drained().await;

    let node = stack.redis.owner(&sale.key("gate")).await;
    let sprung = stack.redis.nodes[node].proxy.trap(Snare::LoseRequest, holding("buyer-900"));
    stack.redis.tell_all(&["FLUSHALL"]).await;
    replace_drainers(&mut stack, sprung.await.unwrap()).await;
    assert_eq!(sale.audited_units().await, [500, 1500, 0]);
}

#[tokio::test]
async fn an_http_process_is_killed_between_its_store_and_its_reply() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    let node = stack.redis.owner(&sale.key("gate")).await;
    sale.buyer("first").win_one().await;
    let ann = sale.buyer("the-unlucky-buyer");
    let url = ann.token().await;
    let mut crash_during = async |request: harness::api::Request, snare, pattern: fn(&[u8]) -> bool| {
        let sprung = stack.redis.nodes[node].proxy.trap(snare, pattern);
        let kill = async {
            let _sprung = sprung.await;
            stack.http.clear();
        };
        assert_eq!(join(request.into_future(), kill).await.0.status, 0);
        stack.start_http().await.unwrap();
    };

    // The claim is made, but no bell is rung and no reply is sent.
    crash_during(ann.purchase(&url), Snare::LoseReply, is_unlucky_claim).await;
    sale.drained().await;
    let order = ann.purchase(&url).insist().await.expect(200);

    // The cancellation is committed, but the gate is not told.
    crash_during(ann.cancel(&order), Snare::LoseRequest, |request| holding("cancelled_by_buyer")(request)).await;
    ann.sees(&order, "cancelled").await;
    assert_eq!(sale.audited_units().await, [9, 1, 0]);
}

#[tokio::test]
async fn a_drain_that_outlives_its_lease_and_its_epoch_does_no_harm() {
    let mut stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({})).await;
    stack.stop_drain(&sale).await;
    sale.sell_to(0..10).await;

    // The drain freezes with the claims in hand and the sale's lock held.
    let sprung = stack.mysql_proxy.trap(Snare::Delay, holding("\tconfirmed"));
    stack.resume_drain(&sale).await;
    let sprung = sprung.await.unwrap();
    drainers(&stack).iter().for_each(|process| process.signal(Signal::SIGSTOP));
    let frozen = (std::mem::take(&mut stack.workers), stack.is_portable().then(|| std::mem::take(&mut stack.http)));

    // Redis loses those claims, and another drain sells the same units to others.
    stack.redis.tell_all(&["FLUSHALL"]).await;
    let mut sale = sale;
    if stack.is_portable() {
        stack.api.ports = vec![harness::free_port()];
        sale.api = stack.api.clone();
        stack.start_http().await.unwrap();
        stack.start_ticker();
    }
    stack.start_workers();
    sale.sell_to(10..20).await;
    assert_eq!(sale.audited_units().await, [0, 10, 0]);

    drop(sprung);
    let thawing = frozen.0.iter().map(|(_, process)| process).chain(frozen.1.iter().flat_map(|http| http.values()));
    thawing.for_each(|process| process.signal(Signal::SIGCONT));
    eventually("the old drain to wake and fail", async || {
        stack.log().contains("\"during\":\"drain\"") || stack.is_portable()
    })
    .await;
    assert_eq!((sale.audited_units().await, sale.orders().await.len()), ([0, 10, 0], 10));
}
