//! Claims, from buyers and in bulk.

use anyhow::{anyhow, ensure};
use domain::problem::{Code, Problem, Result};
use serde::{Deserialize, Serialize};

use crate::{
    answer::Answer,
    claim::{Claim, Purchase, Purchased, TokenTerms},
    gates::{Caller, Gate},
    record,
    scripts::sale::CLAIM,
};

/// Keeps one script to a few milliseconds.
const CLAIMS_PER_CALL: usize = 250;
const WRONG_TAG: i64 = -1;
const ANY_AMOUNT: i64 = -1;

/// A list for each field, since the script hands whole lists on to Redis.
#[derive(Serialize)]
struct ClaimArgs<'a> {
    caller: Caller,
    ids: Vec<&'a str>,
    buyers: Vec<&'a str>,
    skus: Vec<&'a str>,
    quantities: Vec<i64>,
    #[serde(skip_serializing_if = "are_all_unstated")]
    amounts: Vec<i64>,
    token_key: &'a str,
    expiries: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    addresses: Option<&'a [String]>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ClaimReply<'a> {
    token_terms: Option<TokenTerms>,
    rings: bool,
    deferred_ms: i64,
    outcomes: Vec<&'a str>,
    texts: Vec<&'a [u8]>,
    numbers: Vec<i64>,
}

impl Gate<'_> {
    pub async fn purchase(self, purchase: Purchase) -> Result<Purchased> {
        let ask = async |purchases: Vec<Purchase>| self.purchase_all(purchases).await;
        self.gates.memory.purchases.ask(self.gates.host, self.sale, purchase, ask).await?
    }

    async fn purchase_all(self, mut purchases: Vec<Purchase>) -> Result<Vec<Result<Purchased>>> {
        let (known, mut addresses) = (&self.gates.memory.token_terms, None);
        for _ in 0..3 {
            let terms = known.borrow().get(self.sale).cloned().unwrap_or_default();
            if terms.limits_addresses && addresses.is_none() {
                addresses = Some(addresses_of(&mut purchases).await?);
            }
            let expiry = |Purchase { claim, token, .. }: &Purchase| {
                let is_genuine =
                    !terms.token_key.is_empty() && token.is_signed_with(&terms.token_key, self.sale, &claim.buyer);
                if is_genuine { token.expires_ms() } else { WRONG_TAG }
            };
            let args = ClaimArgs {
                token_key: &terms.token_key,
                expiries: purchases.iter().map(expiry).collect(),
                addresses: addresses.as_deref(),
                ..ClaimArgs::new(Caller::Buyer, purchases.iter().map(|purchase| &purchase.claim))
            };
            let answer = self.ask(CLAIM.at_most_once(), &args).await?;
            let mut reply = read_reply(&answer)?;
            match reply.token_terms.take() {
                Some(terms) => drop(known.borrow_mut().insert(self.sale.into(), terms.into())),
                None => return self.outcomes(&args.ids, reply).await,
            }
        }
        Err(anyhow!("the sale's token key kept changing").into())
    }

    /// For the shop's backend, which needs no token and meets no rate limit.
    pub async fn claim_all(self, claims: &[Claim]) -> Result<Vec<Result<Purchased>>> {
        let mut outcomes = Vec::new();
        for claims in claims.chunks(CLAIMS_PER_CALL) {
            let args = ClaimArgs::new(Caller::Operator, claims.iter());
            let answer = match self.ask(CLAIM.at_most_once(), &args).await {
                Ok(answer) => answer,
                Err(problem) if outcomes.is_empty() => return Err(problem),
                Err(problem) => return Err(problem.with_code(Code::OutcomeUnknown)),
            };
            outcomes.extend(self.outcomes(&args.ids, read_reply(&answer)?).await?);
        }
        Ok(outcomes)
    }

    async fn outcomes(self, ids: &[&str], reply: ClaimReply<'_>) -> Result<Vec<Result<Purchased>>> {
        if reply.rings {
            self.ring().await;
        }
        let outcomes: anyhow::Result<_> = (0..ids.len()).map(|index| reply.outcome(index, ids[index])).collect();
        self.intact(outcomes).await.map_err(|problem| problem.with_code(Code::OutcomeUnknown))
    }
}

impl<'a> ClaimArgs<'a> {
    fn new(caller: Caller, claims: impl Iterator<Item = &'a Claim>) -> Self {
        let fields = |claim: &'a Claim| {
            (
                &*claim.id,
                &*claim.buyer,
                claim.sku.as_deref().unwrap_or_default(),
                claim.quantity,
                claim.amount.unwrap_or(ANY_AMOUNT),
            )
        };
        let (ids, buyers, skus, quantities, amounts) = claims.map(fields).collect();
        Self { caller, ids, buyers, skus, quantities, amounts, token_key: "", expiries: Vec::new(), addresses: None }
    }
}

impl ClaimReply<'_> {
    fn outcome(&self, index: usize, id: &str) -> anyhow::Result<Result<Purchased>> {
        ensure!(index < self.outcomes.len(), "a claim has no outcome");
        let (outcome, text, number) = (self.outcomes[index], self.texts[index], self.numbers[index]);
        if outcome == "accepted" || outcome == "replay" {
            let order = record::read_order(id, text, self.deferred_ms)?;
            return Ok(Ok(Purchased { order, is_new: outcome == "accepted", wait_ms: number }));
        }
        let (mut problem, text) = (Problem::from(outcome.parse::<Code>()?), str::from_utf8(text)?);
        match problem.code {
            Code::Invalid if text.is_empty() => {
                problem = Problem::invalid("sku", "is needed, as the sale has several items")
            }
            Code::Invalid => problem = Problem::invalid("sku", "is not an item of this sale"),
            Code::LimitReached if text == "lapsed" => {
                problem.detail = "This buyer has left too many holds unpaid.".into()
            }
            Code::SoldOut | Code::AllHeld | Code::NotEnoughLeft => {
                (problem.facts.sku, problem.facts.available) = (Some(text.into()), Some(number));
            }
            Code::PriceChanged => (problem.facts.sku, problem.facts.amount) = (Some(text.into()), Some(number)),
            Code::TooFast | Code::TooBusy => problem.facts.retry_after_ms = Some(number),
            _ => {}
        }
        Ok(Err(problem))
    }
}

async fn addresses_of(purchases: &mut [Purchase]) -> Result<Vec<String>> {
    let mut addresses = Vec::new();
    for Purchase { claim, address, .. } in purchases {
        // Buyers whose address the host does not tell must not all count as one.
        addresses.push(address.await?.unwrap_or_else(|| format!("buyer {}", claim.buyer)));
    }
    Ok(addresses)
}

fn are_all_unstated(amounts: &[i64]) -> bool {
    amounts.iter().all(|amount| *amount == ANY_AMOUNT)
}

fn read_reply(answer: &Answer) -> Result<ClaimReply<'_>> {
    answer.read().map_err(unknown_outcome)
}

fn unknown_outcome(cause: anyhow::Error) -> Problem {
    Problem::from(Code::OutcomeUnknown).caused_by(cause)
}
