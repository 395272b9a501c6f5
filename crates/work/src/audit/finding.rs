//! What an audit can find.

use schemars::JsonSchema;
use serde::Serialize;

pub const MAX_FINDINGS: usize = 100;

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "FindingKind")]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An item's orders hold more than its stock.
    Oversold,
    /// A buyer has more than the limit.
    OverLimit,
    /// An item's row disagrees with its orders.
    LedgerCount,
    /// Order rows were deleted.
    RowsMissing,
    /// An item's counts in the gate disagree with the records.
    GateCount,
    /// The gate has another price or other settings than the ledger.
    GateTerms,
    /// The gate lacks an order, or has it otherwise than the ledger.
    GateOrder,
    /// The gate's count for a buyer disagrees with that buyer's orders.
    GateBuyer,
    /// The gate has an order that neither the ledger nor the stream has.
    StrayOrder,
}

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    pub kind: Kind,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    sku: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buyer: Option<String>,
}

impl Kind {
    pub fn found(self, detail: impl Into<String>) -> Finding {
        Finding { kind: self, detail: detail.into(), sku: None, order: None, buyer: None }
    }
}

impl Finding {
    pub fn sku(self, sku: &str) -> Self {
        Self { sku: Some(sku.into()), ..self }
    }

    pub fn order(self, order: &str) -> Self {
        Self { order: Some(order.into()), ..self }
    }

    pub fn buyer(self, buyer: &str) -> Self {
        Self { buyer: Some(buyer.into()), ..self }
    }
}
