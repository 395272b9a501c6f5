//! What passes from the ledger to the gate.

use crate::{
    line::{Entrant, Line},
    order::Order,
    sale::Settings,
};

/// A sale's changes between two versions.
pub struct Update {
    pub epoch: i64,
    pub from_version: i64,
    pub to_version: i64,
    /// In the order of their versions, with no order twice.
    pub rows: Vec<Row>,
    /// By which outages have deferred the holds.
    pub deferred_ms: i64,
    pub line: Option<Line>,
    pub settings: Option<Settings>,
    /// Nothing newer exists, so a gate that was loading may open.
    pub opens: bool,
}

pub enum Row {
    Order(Order),
    Entrant(Entrant),
}

impl Row {
    pub fn merge(orders: Vec<Order>, entrants: Vec<Entrant>) -> Vec<Self> {
        let mut rows: Vec<_> =
            orders.into_iter().map(Self::Order).chain(entrants.into_iter().map(Self::Entrant)).collect();
        rows.sort_by_key(Self::version);
        rows
    }

    pub fn version(&self) -> i64 {
        match self {
            Self::Order(order) => order.version,
            Self::Entrant(entrant) => entrant.version,
        }
    }
}
