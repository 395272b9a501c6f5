//! What passes from the gate to the ledger.

use crate::order::Order;

#[derive(Debug, PartialEq)]
pub enum Queued {
    Claim(Order),
    Join(Join),
    Unreadable(Unreadable),
}

/// A buyer's entry into the line.
#[derive(Debug, PartialEq)]
pub struct Join {
    pub buyer: String,
    pub ticket: String,
    /// By the gate's clock.
    pub joined_ms: i64,
}

/// A damaged message, which the ledger parks for the operator.
#[derive(Debug, PartialEq)]
pub struct Unreadable {
    pub message_id: String,
    pub payload: Vec<u8>,
    pub fault: String,
}
