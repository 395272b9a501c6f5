//! The rules for money: none is lost, and none comes too late through a fault of ours.

use super::{
    checker::Ledger,
    history::{History, Payment},
};
use crate::prelude::*;

/// A report that began this long before `pay_by` was in time, however long it then took.
const IN_TIME_MS: i64 = 1500;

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
    breaches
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
