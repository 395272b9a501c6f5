//! Every way to say no, and the status that goes with each.

use std::{borrow::Cow, fmt};

use schemars::JsonSchema;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, EnumString, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    Malformed,
    TooLarge,
    Invalid,
    Unauthorized,
    Forbidden,
    InvalidToken,
    TokenExpired,
    NotYourTurn,
    SaleNotFound,
    OrderNotFound,
    NotFound,
    MethodNotAllowed,
    NotStarted,
    Ended,
    Paused,
    SoldOut,
    AllHeld,
    NotEnoughLeft,
    LimitReached,
    TokenUsed,
    OrderPending,
    HoldEnded,
    PriceChanged,
    Conflict,
    Stale,
    TooFast,
    TooBusy,
    Unavailable,
    OutcomeUnknown,
    Recovering,
}

impl Code {
    /// The status, and the detail that serves where there is nothing more particular to say.
    fn meaning(self) -> (u16, &'static str) {
        match self {
            Self::Malformed => (400, "The request cannot be read."),
            Self::TooLarge => (413, "The request is too large."),
            Self::Invalid => (422, "A field is wrong."),
            Self::Unauthorized => (401, "Send the header Authorization: Bearer, with a valid credential."),
            Self::Forbidden => (403, "This sign-in is not valid for this sale."),
            Self::InvalidToken => (403, "This purchase URL is not valid for this buyer and sale. Ask for a new one."),
            Self::TokenExpired => (403, "This purchase URL has expired unused. Ask for a new one."),
            Self::NotYourTurn => (403, "This sale has a line. Join it, and buy when your turn comes."),
            Self::SaleNotFound => (404, "There is no such sale."),
            Self::OrderNotFound => (404, "There is no such order."),
            Self::NotFound => (404, "There is nothing at this address."),
            Self::MethodNotAllowed => (405, "This address takes only the methods in the Allow header."),
            Self::NotStarted => (409, "The sale has not started yet."),
            Self::Ended => (409, "The sale has ended."),
            Self::Paused => (409, "The sale is paused. Try again later."),
            Self::SoldOut => (409, "Sold out."),
            Self::AllHeld => (409, "All units are held for other buyers. Unpaid ones will return, so try again later."),
            Self::NotEnoughLeft => (409, "Fewer units are left than were asked for. Ask for fewer."),
            Self::LimitReached => (409, "This would take the buyer past the sale's limit."),
            Self::TokenUsed => (409, "This token or key has already bought another item or quantity."),
            Self::OrderPending => (409, "The order is not confirmed yet. Repeat the request in a moment."),
            Self::HoldEnded => (409, "The hold on this order has ended."),
            Self::PriceChanged => (409, "The price is not the one that was stated. Nothing was bought."),
            Self::Stale => (412, "The sale is not as it was when it was read. Nothing was changed. Read it again."),
            Self::Conflict => (409, "The request conflicts with what is recorded."),
            Self::TooFast => (429, "This buyer or address is buying too fast. Wait, then try again."),
            Self::TooBusy => (429, "The sale is very busy. Wait, then try again."),
            Self::Unavailable => {
                (503, "The service cannot do this now. Try again; if it lasts, the log has the cause.")
            }
            Self::OutcomeUnknown => (503, "The request may have taken effect. Repeat the very same request."),
            Self::Recovering => (503, "The sale is being restored from its records. Try again in a moment."),
        }
    }

    pub fn status(self) -> u16 {
        self.meaning().0
    }

    pub fn because(self, detail: impl Into<Cow<'static, str>>) -> Problem {
        Problem { code: self, detail: detail.into(), facts: Box::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub code: Code,
    pub detail: Cow<'static, str>,
    pub facts: Box<Facts>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Facts {
    /// The field at fault, such as `items[0].price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sku: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available: Option<i64>,
    /// What the purchase costs now, in minor units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<i64>,
    #[serde(skip)]
    pub retry_after_ms: Option<i64>,
    /// For the log only: it may hold a driver's message or an internal address.
    #[serde(skip)]
    pub cause: Option<String>,
}

impl Problem {
    pub fn invalid(field: impl Into<String>, rule: impl fmt::Display) -> Self {
        let field = field.into();
        Code::Invalid.because(format!("{field}: {rule}.")).at(field)
    }

    pub fn at(mut self, field: impl Into<String>) -> Self {
        self.facts.field = Some(field.into());
        self
    }

    pub fn caused_by(mut self, cause: impl fmt::Display) -> Self {
        self.facts.cause = Some(format!("{cause:#}"));
        self
    }

    /// For a failure after something was changed, which must not read as if nothing had happened.
    pub fn after_a_change(self) -> Self {
        Self { code: if self.code == Code::Unavailable { Code::OutcomeUnknown } else { self.code }, ..self }
    }

    /// Keeps the cause.
    pub fn with_code(self, code: Code) -> Self {
        Self { facts: self.facts, ..code.into() }
    }
}

impl From<Code> for Problem {
    fn from(code: Code) -> Self {
        code.because(code.meaning().1)
    }
}

impl From<anyhow::Error> for Problem {
    fn from(unexpected: anyhow::Error) -> Self {
        Self::from(Code::Unavailable).caused_by(unexpected)
    }
}
