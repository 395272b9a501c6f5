//! The rules for money: none is lost, and none comes too late through a fault of ours.

use std::collections::HashMap;

use super::{
    checker::Ledger,
    history::{Ask, History, IN_TIME_MS, Payment},
    workload::LIMIT,
};
use crate::prelude::*;

pub fn check(ledger: &Ledger, history: &History) -> Vec<String> {
    let (payments, mut breaches) = (history.payments.borrow(), Vec::new());
    let expiries = || ledger.changes().filter(|(_, order)| order["status"] == "expired");
    for payment @ Payment { id, order, .. } in payments.iter() {
        let row = &ledger.orders[order];
        if (row[0] == "paid" && row[2] == *id) == ledger.refunded_payments.contains(id) {
            breaches.push(format!("the payment {id} is not exactly one of a paid order and a refund due: {row:?}"));
        }
        if is_in_time(payment) && expiries().any(|(_, expired)| expired["id"] == *order) {
            breaches.push(format!("the clock ran against {order}, whose payment was reported in time"));
        }
    }
    let early = expiries().filter(|(at_ms, order)| *at_ms < ms(&order["pay_by"]));
    breaches.extend(early.map(|(_, order)| format!("expired early: {order}")));
    let refused = ledger.events.iter().filter(|event| event["type"] == "refund.due" && ledger.entrants.is_empty());
    let refused = refused.filter(|refund| had_room(ledger, history, refund));
    breaches.extend(refused.map(|refund| format!("late money was refused beside free units: {refund}")));
    if payments.is_empty() {
        breaches.push("the shop took no payment, so nothing is shown".into());
    }
    breaches
}

/// Whether a refund is for an expired order whose units were surely free, and that nobody tried to cancel.
fn had_room(ledger: &Ledger, history: &History, refund: &Value) -> bool {
    let (at_ms, id) = (ms(&refund["timestamp"]), text(&refund["data"]["order"]));
    let keeps_units = |order: &Value| order["status"] == "confirmed" || order["status"] == "paid";
    // Within its own transaction, what was taken counts and what was given back does not.
    let known = ledger.changes().filter(|(ms, order)| *ms < at_ms || (*ms == at_ms && keeps_units(order)));
    let orders: HashMap<_, _> = known.map(|(_, order)| (text(&order["id"]), order)).collect();
    let Some(late) = orders.get(id).filter(|order| order["status"] == "expired") else { return false };
    let with_it = |field: &str| {
        let others = orders.values().filter(|order| keeps_units(order) && order[field] == late[field]);
        others.chain([late]).map(|order| order["quantity"].as_i64().unwrap()).sum::<i64>()
    };
    let stock = history.sure_stock.borrow().iter().rfind(|(known_ms, _)| *known_ms < at_ms).unwrap().1;
    with_it("sku") <= stock && with_it("buyer") <= LIMIT && !history.was_asked(&Ask::Cancel { order: id.into() })
}

/// Shows how much a run has put the rules to the test.
pub fn summary(ledger: &Ledger, history: &History) -> String {
    let payments = history.payments.borrow();
    let held_up = payments.iter().filter(|payment| is_in_time(payment) && payment.answered_ms > payment.pay_by_ms);
    let refunded = payments.iter().filter(|payment| ledger.refunded_payments.contains(&payment.id));
    format!("{} payments ({} held up past pay_by, {} refunded)", payments.len(), held_up.count(), refunded.count())
}

fn is_in_time(payment: &Payment) -> bool {
    payment.first_reported_ms <= payment.pay_by_ms - IN_TIME_MS
}
