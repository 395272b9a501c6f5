//! The ledger's guard: the last word on whether a claim fits, whatever the gate believed.

use std::collections::HashMap;

use crate::order::{Order, Reason};

pub struct Guard {
    /// Stock that is neither held nor sold, by sku.
    pub free: HashMap<String, i64>,
    /// Units held or sold, by buyer.
    pub kept: HashMap<String, i64>,
    pub per_buyer_limit: i64,
}

impl Guard {
    /// A claim that fits takes its units, so that the next one meets what is left.
    pub fn admit(&mut self, claim: &Order) -> Result<(), Reason> {
        let free = self.free.entry(claim.sku.clone()).or_default();
        let kept = self.kept.entry(claim.buyer.clone()).or_default();
        if *kept + claim.quantity > self.per_buyer_limit {
            return Err(Reason::LimitReached);
        }
        if claim.quantity > *free {
            return Err(if *free > 0 { Reason::NotEnoughLeft } else { Reason::SoldOut });
        }
        *free -= claim.quantity;
        *kept += claim.quantity;
        Ok(())
    }

    pub fn give_back(&mut self, order: &Order) {
        *self.free.entry(order.sku.clone()).or_default() += order.quantity;
        *self.kept.entry(order.buyer.clone()).or_default() -= order.quantity;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_claim_is_admitted_exactly_when_it_fits(
            stock in 0..20_i64, limit in 1..6_i64, claims in prop::collection::vec(("[a-e]", "[xy]", 1..4_i64), 0..40),
        ) {
            let mut guard = Guard { free: [("x".into(), stock)].into(), kept: [].into(), per_buyer_limit: limit };
            let mut admitted: Vec<Order> = Vec::new();
            for (buyer, sku, quantity) in claims {
                let gone: i64 = admitted.iter().map(|order| order.quantity).sum();
                let own: i64 = admitted.iter().filter(|order| order.buyer == buyer).map(|order| order.quantity).sum();
                let fits = sku == "x" && gone + quantity <= stock && own + quantity <= limit;
                let claim = Order { buyer, sku, quantity, ..Order::default() };
                prop_assert_eq!(guard.admit(&claim).is_ok(), fits);
                admitted.extend(fits.then_some(claim));
            }
        }
    }
}
