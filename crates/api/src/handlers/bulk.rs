//! Purchases that a shop's backend makes for its users.

use domain::{
    check,
    order::{OrderView, derive_id},
    problem::{Code, Result},
    whole,
};
use gate::Claim;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::buying::Choice;
use crate::{
    reply::{ProblemView, Reply},
    request::Request,
};

const MAX_ORDERS: usize = 1000;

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

#[derive(Serialize, JsonSchema)]
pub struct Answers {
    /// In the order of the request.
    data: Vec<Answer>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Answer {
    Order(OrderView),
    Problem(ProblemView),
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
    if orders.len() > MAX_ORDERS {
        return Err(Code::TooLarge.because("orders: must hold at most 1000 orders.").at("orders"));
    }
    let mut claims = Vec::new();
    let checks: Vec<Result<()>> =
        orders.into_iter().map(|order| order.claim(&request.sale).map(|claim| claims.push(claim))).collect();
    let mut outcomes = request.gate().claim_all(&claims).await?.into_iter();
    let answer = |check: Result<()>| match check.and_then(|()| outcomes.next().expect("each claim has an outcome")) {
        Ok(purchased) => Answer::Order(purchased.order.view(&request.sale)),
        Err(problem) => Answer::Problem(problem.into()),
    };
    Ok(Reply::json(200, &Answers { data: checks.into_iter().map(answer).collect() }))
}
