//! Tokens and claims.

use anyhow::anyhow;

use super::{Caller, Gate, record, script::script};
use crate::{
    domain::{
        line::Turn,
        order::Order,
        token::{self, Token},
    },
    problem::{Code, Problem, Result},
    value::{Fields, Value, values},
};

const SHORTAGE_MEMORY_MS: i64 = 250;
/// Keeps one script to a few milliseconds.
const CLAIMS_PER_CALL: usize = 250;
const WRONG_TAG: i64 = -1;

pub struct Claim {
    pub id: String,
    pub buyer: String,
    pub sku: Option<String>,
    pub quantity: i64,
}

pub struct Purchase {
    pub claim: Claim,
    pub token: Token,
    /// Most sales limit no address, and then it is never worked out.
    pub address: Box<dyn Fn() -> String>,
}

pub struct Purchased {
    pub order: Order,
    pub is_new: bool,
    /// How long the reply must wait for the sale's bucket.
    pub wait_ms: i64,
}

/// What a purchase must know before it asks. The script corrects a caller whose copy is out of date.
#[derive(Default)]
pub struct Terms {
    token_key: String,
    limits_addresses: bool,
}

pub struct Opening {
    token_key: String,
    now_ms: i64,
    has_line: bool,
}

impl Gate<'_> {
    pub async fn issue_token(self, buyer: &str) -> Result<Token> {
        let (host, memory) = (&*self.app.host, &self.app.gates);
        if let Some(&(code, seen_ms)) = memory.shortages.borrow().get(self.sale)
            && (0..SHORTAGE_MEMORY_MS).contains(&(host.now_ms() - seen_ms))
        {
            return Err(code.into());
        }
        let opening = memory.openings.read(host, self.sale, self.opening()).await?;
        if opening.has_line {
            match self.place(buyer, None).await {
                Ok(place) if place.turn == Turn::YourTurn => {}
                Err(problem) if problem.code != Code::NotFound => return Err(problem),
                _ => return Err(Code::NotYourTurn.into()),
            }
        }
        Ok(Token::issue(&opening.token_key, self.sale, buyer, host.random(), opening.now_ms + token::LIFE_MS))
    }

    async fn opening(self) -> Result<Opening> {
        let asked_ms = self.app.host.now_ms();
        let mut reply = self.enter(script!(serving "token"), values![self.app.random_hex()]).await?;
        let Ok(refusal) = reply.parse::<Code>() else {
            return Ok(Opening { now_ms: reply.read()?, token_key: reply.read()?, has_line: reply.read()? });
        };
        if matches!(refusal, Code::SoldOut | Code::AllHeld) {
            self.app.gates.shortages.borrow_mut().insert(self.sale.into(), (refusal, asked_ms));
        }
        Err(refusal.into())
    }

    pub async fn purchase(self, purchase: Purchase) -> Result<Purchased> {
        let ask = async |purchases: Vec<Purchase>| self.purchase_all(&purchases).await;
        self.app.gates.purchases.ask(&*self.app.host, self.sale, purchase, ask).await?
    }

    async fn purchase_all(self, purchases: &[Purchase]) -> Result<Vec<Result<Purchased>>> {
        let known = &self.app.gates.terms;
        for _ in 0..3 {
            let terms = known.borrow().get(self.sale).cloned().unwrap_or_default();
            let mut arguments =
                values![<&str>::from(Caller::Buyer), &terms.token_key, i64::from(terms.limits_addresses)];
            for Purchase { claim, token, address } in purchases {
                let is_genuine =
                    !terms.token_key.is_empty() && token.is_signed_with(&terms.token_key, self.sale, &claim.buyer);
                let address = if terms.limits_addresses { address() } else { String::new() };
                arguments.extend(claim.arguments(if is_genuine { token.expires_ms() } else { WRONG_TAG }, address));
            }
            let mut reply = self.enter(script!(once "claim"), arguments).await?;
            if reply.read::<String>()? == "done" {
                return self.outcomes(reply, purchases.iter().map(|purchase| &purchase.claim)).await;
            }
            let terms = Terms { token_key: reply.read()?, limits_addresses: reply.read()? };
            known.borrow_mut().insert(self.sale.into(), terms.into());
        }
        Err(anyhow!("the sale's token key kept changing").into())
    }

    /// For the shop's backend, which needs no token and meets no rate limit.
    pub async fn claim_all(self, claims: &[Claim]) -> Result<Vec<Result<Purchased>>> {
        let mut outcomes = Vec::new();
        for claims in claims.chunks(CLAIMS_PER_CALL) {
            let mut arguments = values![<&str>::from(Caller::Operator), "", 0_i64];
            arguments.extend(claims.iter().flat_map(|claim| claim.arguments(0, String::new())));
            let mut reply = match self.enter(script!(once "claim"), arguments).await {
                Ok(reply) => reply,
                Err(problem) if outcomes.is_empty() => return Err(problem),
                Err(problem) => return Err(problem.with_code(Code::OutcomeUnknown)),
            };
            reply.read::<String>()?;
            outcomes.extend(self.outcomes(reply, claims.iter()).await?);
        }
        Ok(outcomes)
    }

    async fn outcomes(self, mut reply: Fields, claims: impl Iterator<Item = &Claim>) -> Result<Vec<Result<Purchased>>> {
        if reply.read()? {
            self.ring().await;
        }
        let outcomes: anyhow::Result<_> = claims.map(|claim| outcome(claim, &mut reply)).collect();
        outcomes.map_err(|error| Problem::from(Code::OutcomeUnknown).caused_by(error))
    }
}

impl Claim {
    fn arguments(&self, expires_ms: i64, address: String) -> [Value; 6] {
        let sku = self.sku.as_deref().unwrap_or_default();
        [(&self.id).into(), (&self.buyer).into(), sku.into(), self.quantity.into(), expires_ms.into(), address.into()]
    }
}

fn outcome(claim: &Claim, reply: &mut Fields) -> anyhow::Result<Result<Purchased>> {
    let (outcome, text, number): (String, String, i64) = (reply.read()?, reply.read()?, reply.read()?);
    if outcome == "accepted" || outcome == "replay" {
        let order = record::read(&claim.id, &text)?;
        return Ok(Ok(Purchased { order, is_new: outcome == "accepted", wait_ms: number }));
    }
    let mut problem = Problem::from(outcome.parse::<Code>()?);
    match problem.code {
        Code::Invalid if text.is_empty() => {
            problem = Problem::invalid("sku", "is needed, as the sale has several items")
        }
        Code::Invalid => problem = Problem::invalid("sku", "is not an item of this sale"),
        Code::LimitReached if text == "lapsed" => problem.detail = "This buyer has left too many holds unpaid.".into(),
        Code::SoldOut | Code::AllHeld | Code::NotEnoughLeft => {
            (problem.facts.sku, problem.facts.available) = (Some(text), Some(number));
        }
        Code::TooFast | Code::TooBusy => problem.facts.retry_after_ms = Some(number),
        _ => {}
    }
    Ok(Err(problem))
}
