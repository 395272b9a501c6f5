//! What passes from the ledger to the gate.

use super::{order::Order, sale::Settings};

/// A sale's changes between two versions.
pub struct Update {
    pub epoch: i64,
    pub from_version: i64,
    pub to_version: i64,
    /// Each at most once, in the order of their versions.
    pub orders: Vec<Order>,
    pub settings: Option<Settings>,
    /// Nothing newer exists, so a gate that was loading may open.
    pub opens: bool,
}
