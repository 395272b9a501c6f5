//! What each of the designs in tests/classics does under a crowd.

use harness::classics::{Classics, Verdict};

use crate::prelude::*;

#[tokio::test]
async fn each_classic_design_shows_its_nature() {
    let Plan(stack) = Plan::new().await;
    let (redis_url, secret) = (stack.redis.url(), &stack.api.buyer_secret);
    let classics =
        Classics::start(&redis_url, &stack.mysql_url, secret, &stack.folder().join("app.log")).await.unwrap();
    let sale = Sale::draft(&classics.api, "drop", 0);
    let rush = async |design: &str, stock, buyers| {
        classics.restock(stock).await.unwrap();
        let buy = async |buyer| classics.api.request("POST", design).bearer(&sale.buyer(buyer).jwt).await;
        (crowd(buyers, buy).await, classics.audit(stock).await.unwrap())
    };
    let exactly = |orders| Verdict { orders, ..Verdict::default() };

    // The control: if this passed the audit, the audit would prove nothing.
    assert!(rush("/unlocked", 20, 300).await.1.oversold > 0);
    for design in ["/for-update", "/list", "/lock"] {
        assert_eq!(rush(design, 20, 300).await.1, exactly(20), "{design}");
    }
    for (design, refusal) in [("/shared-lock", "conflict"), ("/watch", "too_busy")] {
        let (replies, verdict) = rush(design, 150, 150).await;
        let turned_away = replies.iter().filter(|reply| reply.code() == refusal).count();
        assert!(turned_away > 0, "{design}");
        assert_eq!(verdict, exactly(150 - turned_away as i64), "{design}");
    }
    let (replies, verdict) = rush("/floor", 20, 300).await;
    assert_eq!((wins(&replies), verdict), (20, exactly(0)));
}
