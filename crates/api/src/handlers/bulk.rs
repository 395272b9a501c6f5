//! Purchases that a shop's backend makes for its users.

use domain::{check, order::derive_id, problem::Result, whole};
use gate::Claim;
use schemars::JsonSchema;
use serde::Deserialize;

use super::buying::Choice;
use crate::{
    answers::{self, Answers},
    reply::Reply,
    request::Request,
};

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Bulk {
    orders: Vec<BulkOrder>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct BulkOrder {
    buyer: String,
    /// The same key from the same buyer names the same order.
    key: String,
    sku: Option<String>,
    #[serde(default, deserialize_with = "whole::read")]
    quantity: Option<i64>,
    /// What the buyer was shown, in minor units. Any other price buys nothing.
    #[serde(default, deserialize_with = "whole::read")]
    amount: Option<i64>,
}

impl BulkOrder {
    fn claim(self, sale: &str) -> Result<Claim> {
        check::outside_id("buyer", &self.buyer)?;
        check::outside_id("key", &self.key)?;
        let id = derive_id(&["key", sale, &self.buyer, &self.key]);
        Choice { sku: self.sku, quantity: self.quantity, amount: self.amount }.claim(id, self.buyer)
    }
}

pub async fn buy(request: &Request, Bulk { orders }: Bulk) -> Result<Reply<Answers>> {
    let claim_all = async |claims: Vec<Claim>| {
        let outcomes = request.gate().claim_all(&claims).await?;
        Ok(outcomes.into_iter().map(|outcome| outcome.map(|purchased| purchased.order)).collect())
    };
    answers::each(&request.sale, "orders", orders.into_iter().map(|order| order.claim(&request.sale)), claim_all).await
}
