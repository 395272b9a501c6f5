//! What the buyers and the shop do meanwhile.

use std::cell::Cell;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{
    history::{Ask, History, answer_in},
    shop,
};
use crate::prelude::*;

pub const LIMIT: i64 = 3;
const FIRST_STOCK: i64 = 20;
const ACTORS: usize = 24;
const BUYERS: usize = 120;
const MAX_POLLS: usize = 30;

pub fn settings(has_line: bool) -> Value {
    json!({
        "line": has_line.then(|| json!({"turn_seconds": 1})),
        "items": [item("a", FIRST_STOCK), item("b", FIRST_STOCK)], "per_buyer_limit": LIMIT,
        "hold_seconds": 3, "grace_seconds": 0, "limits": {"repeat_seconds": 0, "lapsed_holds": null},
    })
}

/// Gives the highest stock that was asked for.
pub async fn run(sale: &Sale, seed: u64, history: &History, is_over: &Cell<bool>) -> i64 {
    let buy = crowd(ACTORS, async |actor| {
        let mut dice = StdRng::seed_from_u64(seed << 8 | actor as u64);
        while !is_over.get() {
            visit(sale, history, &mut dice).await;
            sleep_ms(dice.random_range(10..60)).await;
        }
    });
    let restock = async {
        let mut stock = FIRST_STOCK;
        history.stock.borrow_mut().push((0, stock));
        history.sure_stock.borrow_mut().push((0, stock));
        while !is_over.get() {
            sleep_ms(500).await;
            stock += 4;
            history.stock.borrow_mut().push((harness::now_ms(), stock));
            if sale.clone().with(&json!({"items": [item("a", stock), item("b", stock)]})).put().await.status == 200 {
                history.sure_stock.borrow_mut().push((harness::now_ms(), stock));
            }
        }
        stock
    };
    join(buy, restock).await.1
}

async fn visit(sale: &Sale, history: &History, dice: &mut StdRng) {
    let has_line = sale.settings["line"].is_object();
    let buyer = sale.buyer(dice.random_range(0..if has_line { usize::MAX } else { BUYERS }));
    for method in ["POST", "GET", "POST", "GET", "GET", "GET", "GET", "GET"].into_iter().filter(|_| has_line) {
        if history.send(&Ask::Place { buyer: buyer.id.clone() }, &buyer.request(method, "/line")).await["status"]
            == "your_turn"
        {
            break;
        }
        sleep_ms(dice.random_range(20..120)).await;
    }
    let mut choice = json!({"sku": if dice.random() { "a" } else { "b" }, "quantity": dice.random_range(1..=2)});
    let (purchase, request) = if dice.random_ratio(1, 5) && !has_line {
        (choice["buyer"], choice["key"]) = (json!(buyer.id), json!(dice.random::<u64>().to_string()));
        (Ask::Purchase(choice.to_string()), sale.admin("POST", "/orders").json(&json!({"orders": [choice]})))
    } else {
        let grant = answer_in(buyer.ask_token().await);
        let Some(url) = grant["purchase_url"].as_str() else { return };
        (Ask::Purchase(url.into()), buyer.purchase(url).json(&choice))
    };
    history.attempts.borrow_mut().push((purchase.clone(), request.clone()));
    let (claim, _) = join(history.send(&purchase, &request), history.send(&purchase, &request)).await;
    let Some(order) = claim["id"].as_str().map(String::from) else { return };

    let (poll, cancel) = (Ask::Poll { order: order.clone() }, Ask::Cancel { order: order.clone() });
    for _ in 0..if dice.random_ratio(2, 3) { MAX_POLLS } else { 0 } {
        sleep_ms(100).await;
        let seen = history.send(&poll, &buyer.poll(&claim)).await;
        if seen["status"] == "confirmed" {
            shop::take_payment(sale, history, &seen, dice).await;
        }
        if seen["version"].as_i64() > Some(0) {
            break;
        }
    }
    for _ in 0..dice.random_range(2..7) {
        sleep_ms(dice.random_range(10..250)).await;
        let payment = format!("{order}-{}", dice.random_range(0..2));
        match dice.random_range(0..12) {
            0..5 => history.send(&poll, &buyer.poll(&claim)).await,
            5..8 => history.send(&purchase, &request).await,
            8..10 => {
                history
                    .send(&Ask::Pay { order: order.clone(), payment: payment.clone() }, &sale.pay(&claim, &payment))
                    .await
            }
            10 => history.send(&cancel, &buyer.cancel(&claim)).await,
            _ => history.send(&cancel, &sale.cancel(&claim)).await,
        };
    }
}

/// With the sale paused, this finds the order of every attempt that made one.
pub async fn repeat_every_attempt(history: &History) {
    let attempts = history.attempts.take();
    let repeat = async |index: usize| (attempts[index].0.clone(), answer_in(attempts[index].1.clone().insist().await));
    history.last_words.replace(crowd(attempts.len(), repeat).await);
}
