//! An order, and the id that makes every retry name the same one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::{EnumString, IntoStaticStr};

use crate::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, EnumString, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    Confirmed,
    Rejected,
    Paid,
    Expired,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, EnumString, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    SoldOut,
    NotEnoughLeft,
    LimitReached,
    /// The gate asked a price that was not the sale's.
    PriceChanged,
    CancelledByBuyer,
    CancelledByOperator,
    /// The hold had expired, and its units were gone when the payment came.
    PaidTooLate,
}

/// What an order does to the stock and to its buyer's allowance.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Standing {
    Pending,
    Held,
    Sold,
    /// The buyer let the hold go unpaid.
    Lapsed,
    Void,
}

impl Standing {
    pub fn keeps_units(self) -> bool {
        matches!(self, Self::Held | Self::Sold)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Order {
    pub id: String,
    pub buyer: String,
    pub sku: String,
    pub quantity: i64,
    pub price: i64,
    pub currency: String,
    pub status: Status,
    /// The sale's version at this order's last change; 0 while pending.
    pub version: i64,
    pub created_ms: i64,
    pub pay_by_ms: Option<i64>,
    pub paid_ms: Option<i64>,
    pub payment_id: Option<String>,
    pub reason: Option<Reason>,
    /// Its place among the sale's rows. Only the ledger knows it.
    pub sequence: i64,
    /// Set while a hold is live: `pay_by`, the grace, and every outage since.
    pub hold_ends_ms: Option<i64>,
    /// While pending, the sale's version at which the gate priced it. 0 if that is not known.
    pub priced_at_version: i64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Order")]
pub struct OrderView {
    id: String,
    sale: String,
    buyer: String,
    sku: String,
    quantity: i64,
    /// In minor units.
    amount: i64,
    currency: String,
    status: Status,
    /// Rises with each change.
    version: i64,
    created_at: Time,
    pay_by: Option<Time>,
    /// When a live hold ends: after `pay_by` and the grace, and later by the length of any outage.
    expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payment_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paid_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
}

impl Order {
    pub fn amount(&self) -> i64 {
        self.price * self.quantity
    }

    pub fn standing(&self) -> Standing {
        match self.status {
            Status::Pending => Standing::Pending,
            Status::Confirmed if self.pay_by_ms.is_some() => Standing::Held,
            Status::Confirmed | Status::Paid => Standing::Sold,
            Status::Expired if self.reason.is_none() => Standing::Lapsed,
            Status::Cancelled if self.reason == Some(Reason::CancelledByBuyer) => Standing::Lapsed,
            Status::Expired | Status::Cancelled | Status::Rejected => Standing::Void,
        }
    }

    pub fn view(self, sale: &str) -> OrderView {
        OrderView {
            amount: self.amount(),
            id: self.id,
            sale: sale.into(),
            buyer: self.buyer,
            sku: self.sku,
            quantity: self.quantity,
            currency: self.currency,
            status: self.status,
            version: self.version,
            created_at: Time(self.created_ms),
            pay_by: self.pay_by_ms.map(Time),
            expires_at: self.hold_ends_ms.map(Time),
            payment_id: self.payment_id,
            paid_at: self.paid_ms.map(Time),
            reason: self.reason,
        }
    }
}

/// 128 bits of SHA-256 in hex. Each part follows its length, so no two lists of parts give the same input.
pub fn derive_id(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u32).to_be_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..16])
}

pub fn is_derived_id(id: &str) -> bool {
    id.len() == 32 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ids_have_their_known_values() {
        assert_eq!(derive_id(&["key", "drop", "ann", "first"]), "747442bb2003410d3aefe97066925ee8");
        assert_eq!(derive_id(&["refund", "drop", "pay-1"]), "9d3b038e53ed9d44193d46dab3e50517");
    }

    proptest! {
        #[test]
        fn moving_a_letter_between_parts_changes_the_id(buyer in ".*", letter in ".", key in ".*") {
            let one = derive_id(&[&format!("{buyer}{letter}"), &key]);
            let other = derive_id(&[&buyer, &format!("{letter}{key}")]);
            prop_assert!(is_derived_id(&one));
            prop_assert_ne!(one, other);
        }
    }
}
