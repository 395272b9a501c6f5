//! Purchases that a shop's backend makes for its users.

use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        check,
        order::{OrderView, derive_id},
    },
    gate::Claim,
    handlers::{Call, Reply, buying::Choice},
    problem::{Code, ProblemView, Result},
};

const MAX_ORDERS: usize = 1000;
const MAX_BODY_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Bulk {
    orders: Vec<Wish>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Wish {
    buyer: String,
    /// The same key from the same buyer names the same order.
    key: String,
    sku: Option<String>,
    quantity: Option<i64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Answers {
    /// In the order of the request.
    data: Vec<Answer>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum Answer {
    Order(OrderView),
    Problem(ProblemView),
}

impl Wish {
    fn claim(self, sale: &str) -> Result<Claim> {
        check::outside_id("buyer", &self.buyer)?;
        check::outside_id("key", &self.key)?;
        let id = derive_id(&["key", sale, &self.buyer, &self.key]);
        Choice { sku: self.sku, quantity: self.quantity }.claim(id, self.buyer)
    }
}

pub async fn buy(call: Call) -> Result<Reply> {
    let Bulk { orders } = check::json(&call.body(MAX_BODY_BYTES).await?)?;
    if orders.len() > MAX_ORDERS {
        return Err(Code::TooLarge.because("orders: must hold at most 1000 orders.").at("orders"));
    }
    let mut claims = Vec::new();
    let checks: Vec<Result<()>> =
        orders.into_iter().map(|wish| wish.claim(&call.sale).map(|claim| claims.push(claim))).collect();
    let mut outcomes = call.gate().claim_all(&claims).await?.into_iter();
    let answer = |check: Result<()>| match check.and_then(|()| outcomes.next().expect("each claim has an outcome")) {
        Ok(purchased) => Answer::Order(purchased.order.view(&call.sale)),
        Err(problem) => Answer::Problem(problem.view()),
    };
    Ok(Reply::json(200, &Answers { data: checks.into_iter().map(answer).collect() }))
}
