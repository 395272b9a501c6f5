//! The two requests that a crowd sends: for a token, and for the purchase.

use domain::{
    check,
    order::OrderView,
    problem::{Code, Result},
    sale::{MAX_AMOUNT, MAX_QUANTITY, MAX_SKU_CHARS},
    time::Time,
    token::Token,
    whole,
};
use gate::{Claim, Purchase, Purchased};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{reply::Reply, request::Request};

#[derive(Serialize, JsonSchema)]
pub struct Grant {
    /// For this buyer only.
    purchase_url: String,
    expires_at: Time,
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Choice {
    /// May be left out when the sale has one item.
    pub sku: Option<String>,
    /// 1 when left out.
    #[serde(default, deserialize_with = "whole::read")]
    pub quantity: Option<i64>,
    /// What the buyer was shown, in minor units. Any other price buys nothing.
    #[serde(default, deserialize_with = "whole::read")]
    pub amount: Option<i64>,
}

impl Choice {
    pub fn claim(self, id: String, buyer: String) -> Result<Claim> {
        let quantity = self.quantity.unwrap_or(1);
        check::number("quantity", quantity, 1..=MAX_QUANTITY)?;
        check::number("amount", self.amount.unwrap_or(0), 0..=MAX_AMOUNT)?;
        self.sku.as_deref().map(|sku| check::label("sku", sku, MAX_SKU_CHARS)).transpose()?;
        Ok(Claim { id, buyer, sku: self.sku, quantity, amount: self.amount })
    }
}

pub async fn token(request: &Request) -> Result<Reply<Grant>> {
    match request.gate().issue_token(request.buyer()?).await {
        Ok(token) => {
            let purchase_url = format!("/api/sales/{}/purchase/{}", request.sale, token.text());
            Ok(Reply::json(201, &Grant { purchase_url, expires_at: Time(token.expires_ms()) }))
        }
        // These are the same for every buyer, so a proxy may repeat them.
        Err(problem) if matches!(problem.code, Code::SoldOut | Code::AllHeld) => Ok(Reply::from(problem).cacheable()),
        Err(problem) => Err(problem),
    }
}

pub async fn purchase(request: &Request, choice: Choice) -> Result<Reply<OrderView>> {
    let buyer = request.buyer()?;
    let token = Token::parse(&request.id).ok_or(Code::InvalidToken)?;
    let claim = choice.claim(token.order_id(&request.sale, buyer), buyer.into())?;
    let Purchased { order, is_new, wait_ms } =
        request.gate().purchase(Purchase { claim, token, address: request.address() }).await?;

    let (status, location) =
        (if is_new { 202 } else { 200 }, format!("/api/sales/{}/orders/{}", request.sale, order.id));
    let preferences = request.incoming.text("prefer").replace([' ', '"'], "");
    let reply = if preferences.split([',', ';']).any(|preference| preference.eq_ignore_ascii_case("return=minimal")) {
        Reply::empty(status)
    } else {
        Reply::json(status, &order.view(&request.sale))
    };
    Ok(reply.header("location", location).after(wait_ms))
}
