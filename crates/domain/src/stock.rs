//! Where an item's units are. Each is available, pending, held or sold.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Units {
    pub stock: i64,
    pub available: i64,
    pub pending: i64,
    pub held: i64,
    pub sold: i64,
}

impl Units {
    /// Pending claims can exceed a stock that was cut.
    pub fn new(stock: i64, pending: i64, held: i64, sold: i64) -> Self {
        Self { stock, available: (stock - pending - held - sold).max(0), pending, held, sold }
    }

    pub fn total<'a>(items: impl IntoIterator<Item = &'a Self>) -> Self {
        items.into_iter().fold(Self::default(), |total, item| Self {
            stock: total.stock + item.stock,
            available: total.available + item.available,
            pending: total.pending + item.pending,
            held: total.held + item.held,
            sold: total.sold + item.sold,
        })
    }
}
