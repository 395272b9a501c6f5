//! What a buyer asks of the gate, and what comes of it.

use domain::{order::Order, problem::Result, token::Token};
use futures::future::LocalBoxFuture;
use serde::Deserialize;

pub struct Claim {
    pub id: String,
    pub buyer: String,
    pub sku: Option<String>,
    pub quantity: i64,
    /// What the buyer expects to pay.
    pub amount: Option<i64>,
}

/// Most sales limit no address, and then it is never awaited.
pub type Address = LocalBoxFuture<'static, Result<Option<String>>>;

pub struct Purchase {
    pub claim: Claim,
    pub token: Token,
    pub address: Address,
}

pub struct Purchased {
    pub order: Order,
    pub is_new: bool,
    /// How long the reply must wait for the sale's bucket.
    pub wait_ms: i64,
}

/// What a purchase must know before it asks. The script corrects a caller whose copy is out of date.
#[derive(Default, Deserialize)]
pub(crate) struct TokenTerms {
    pub token_key: String,
    pub limits_addresses: bool,
}

/// What it takes to issue a token at one moment.
#[derive(Clone, Deserialize)]
pub(crate) struct Opening {
    pub refusal: Option<String>,
    pub token_key: String,
    pub now_ms: i64,
    #[serde(default)]
    pub has_line: bool,
    /// The sale is far from its end, and from selling out.
    pub is_ample: bool,
}
