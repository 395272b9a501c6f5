//! The two requests that a crowd sends: for a token, and for the purchase.

use serde::{Deserialize, Serialize};

use super::{Call, Reply, Route};
use crate::{
    domain::{
        check,
        sale::{MAX_QUANTITY, MAX_SKU_CHARS},
        time::Time,
        token::Token,
    },
    gate::{Claim, Purchase, Purchased},
    problem::{Code, Result},
    routes,
};

const MAX_BODY_BYTES: usize = 4096;

pub static TOKEN: &[Route] = routes! {
    POST "/api/sales/{sale}/tokens" => token,
};

pub static PURCHASE: &[Route] = routes! {
    POST "/api/sales/{sale}/purchase/{token}" => purchase,
};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Grant {
    /// For this buyer only.
    purchase_url: String,
    expires_at: Time,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// May be left out when the sale has one item.
    pub sku: Option<String>,
    /// 1 when left out.
    pub quantity: Option<i64>,
}

impl Choice {
    pub fn claim(self, id: String, buyer: String) -> Result<Claim> {
        let quantity = self.quantity.unwrap_or(1);
        check::number("quantity", quantity, 1..=MAX_QUANTITY)?;
        self.sku.as_deref().map(|sku| check::label("sku", sku, MAX_SKU_CHARS)).transpose()?;
        Ok(Claim { id, buyer, sku: self.sku, quantity })
    }
}

async fn token(call: Call) -> Result<Reply> {
    match call.gate().issue_token(&call.buyer().await?).await {
        Ok(token) => {
            let purchase_url = format!("/api/sales/{}/purchase/{}", call.sale, token.text());
            Ok(Reply::json(201, &Grant { purchase_url, expires_at: Time(token.expires_ms()) }))
        }
        // These are the same for every buyer, so a proxy may repeat them.
        Err(problem) if matches!(problem.code, Code::SoldOut | Code::AllHeld) => Ok(Reply::from(problem).cacheable()),
        Err(problem) => Err(problem),
    }
}

async fn purchase(call: Call) -> Result<Reply> {
    let buyer = call.buyer().await?;
    let token = Token::parse(&call.id).ok_or(Code::InvalidToken)?;
    let body = call.body(MAX_BODY_BYTES).await?;
    let choice: Choice = if body.trim_ascii().is_empty() { Choice::default() } else { check::json(&body)? };
    let claim = choice.claim(token.order_id(&call.sale, &buyer), buyer)?;
    let Purchased { order, is_new, wait_ms } =
        call.gate().purchase(Purchase { claim, token, address: call.address().await? }).await?;
    if wait_ms > 0 {
        call.app.host.sleep(wait_ms).await;
    }

    let (status, location) = (if is_new { 202 } else { 200 }, format!("/api/sales/{}/orders/{}", call.sale, order.id));
    let preferences = call.incoming.text("prefer").replace([' ', '"'], "");
    let reply = if preferences.split([',', ';']).any(|wish| wish.eq_ignore_ascii_case("return=minimal")) {
        Reply::empty(status)
    } else {
        Reply::json(status, &order.view(&call.sale))
    };
    Ok(reply.header("location", location))
}
