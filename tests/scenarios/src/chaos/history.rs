//! All that the clients asked and were told.

use std::cell::{Cell, RefCell};

use harness::{api::Request, now_ms};

use crate::prelude::*;

/// A report that began this long before `pay_by` was in time, however long it then took.
pub const IN_TIME_MS: i64 = 1500;

#[derive(Clone, Debug, PartialEq)]
pub enum Ask {
    /// With the token's URL, or the buyer and key.
    Purchase(String),
    Poll {
        order: String,
    },
    Pay {
        order: String,
        payment: String,
    },
    Cancel {
        order: String,
    },
    Place {
        buyer: String,
    },
}

pub struct Exchange {
    pub ask: Ask,
    pub asked_ms: i64,
    pub answered_ms: i64,
    /// An order or a problem, or null if no reply came.
    pub answer: Value,
}

/// Money that the shop has taken, and reports until it has an answer.
pub struct Payment {
    pub id: String,
    pub order: String,
    pub pay_by_ms: i64,
    pub first_reported_ms: i64,
    pub answered_ms: i64,
}

#[derive(Default)]
pub struct History {
    pub payments: RefCell<Vec<Payment>>,
    /// Payments that the shop has taken in time, and is about to report.
    pub unreported: Cell<usize>,
    pub replies: RefCell<Vec<Exchange>>,
    pub attempts: RefCell<Vec<(Ask, Request)>>,
    /// What each attempt was told when it was repeated after the chaos.
    pub last_words: RefCell<Vec<(Ask, Value)>>,
    /// When each item's stock was first asked to be this high.
    pub stock: RefCell<Vec<(i64, i64)>>,
    /// When it was known to be.
    pub sure_stock: RefCell<Vec<(i64, i64)>>,
}

impl History {
    pub fn was_asked(&self, ask: &Ask) -> bool {
        self.replies.borrow().iter().any(|exchange| exchange.ask == *ask)
    }

    pub async fn send(&self, ask: &Ask, request: &Request) -> Value {
        let asked_ms = now_ms();
        let answer = answer_in(request.clone().await);
        self.replies.borrow_mut().push(Exchange {
            ask: ask.clone(),
            asked_ms,
            answered_ms: now_ms(),
            answer: answer.clone(),
        });
        answer
    }
}

pub fn answer_in(Reply { status, mut json, .. }: Reply) -> Value {
    assert!(status != 500, "the app trapped");
    if json["data"].is_array() { json["data"][0].take() } else { json }
}
