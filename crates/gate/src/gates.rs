//! An instance's way to the gates, with what it remembers of them. It may vanish at any moment, so all of it is a cache.

use std::{cell::RefCell, collections::HashMap, fmt::Display, rc::Rc};

use domain::{
    order::Order,
    problem::{Code, Problem, Result},
    shuffle::Shuffle,
};
use host::{GroupedCalls, Host, value::Value};
use serde::Serialize;
use serde_json::json;

use crate::{
    answer::{Answer, Verdict},
    bell::Bell,
    catalogue::Catalogue,
    claim::{Opening, Purchase, Purchased, TokenTerms},
    client::Client,
    driver::RedisDriver,
    fault::later_form,
    inspection::Phase,
    place::{Place, Visitor},
    record::LaterForm,
    scripts::{Script, sale::SHUT},
    snapshot::Snapshot,
};

pub struct Gates {
    pub catalogue: Catalogue,
    pub bell: Bell,
    pub(crate) host: &'static Host,
    pub(crate) client: Rc<Client>,
    pub(crate) memory: Memory,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub token_terms: RefCell<HashMap<String, Rc<TokenTerms>>>,
    /// Each with the time until which it serves.
    pub last_openings: RefCell<HashMap<String, (Rc<Opening>, i64)>>,
    /// The last one used, with the hash of its list.
    pub shuffle: RefCell<Option<(String, Shuffle)>>,
    pub openings: GroupedCalls<(), Rc<Opening>>,
    pub purchases: GroupedCalls<Purchase, Result<Purchased>>,
    pub snapshots: GroupedCalls<(), Rc<Snapshot>>,
    pub polls: GroupedCalls<String, Option<Order>>,
    pub places: GroupedCalls<Visitor, Result<Place>>,
}

/// One sale's gate.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub(crate) gates: &'a Gates,
    pub sale: &'a str,
}

/// A sale whose access is `backend` does not exist for buyers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Buyer,
    Operator,
}

impl Gates {
    pub fn new(host: &'static Host, driver: impl RedisDriver + 'static) -> Self {
        let client = Rc::new(Client::new(host, Box::new(driver)));
        Self {
            catalogue: Catalogue(client.clone()),
            bell: Bell::new(client.clone()),
            host,
            client,
            memory: Memory::default(),
        }
    }

    pub fn of<'a>(&'a self, sale: &'a str) -> Gate<'a> {
        Gate { gates: self, sale }
    }

    /// A server takes a new replication id when its first replica joins, with no connection closed.
    pub async fn reread_replids(&self) {
        self.client.reread_replids().await;
    }
}

impl Gate<'_> {
    pub(crate) async fn run(self, script: Script, args: &impl Serialize) -> Result<Answer> {
        self.run_with(script, args, Vec::new()).await
    }

    pub(crate) async fn run_with(self, script: Script, args: &impl Serialize, records: Vec<Value>) -> Result<Answer> {
        let answer = self.gates.client.run_on_sale(self.sale, script, args, records).await?;
        let Some(damage) = answer.damage() else { return Ok(answer) };
        let problem = Box::pin(self.condemn(damage)).await;
        Err(if script.is_repeatable { problem } else { problem.with_code(Code::OutcomeUnknown) })
    }

    /// A record that cannot be read is damage, like one that stops a script.
    pub(crate) async fn intact<T>(self, read: anyhow::Result<T>) -> Result<T> {
        match read {
            Ok(value) => Ok(value),
            Err(error) if error.is::<LaterForm>() => Err(later_form(error)),
            Err(damage) => Err(Box::pin(self.condemn(damage)).await),
        }
    }

    /// Has the gate built again from the ledger. Gives what to answer meanwhile.
    pub async fn condemn(self, damage: impl Display) -> Problem {
        let phase = json!({"phase": Phase::Condemned});
        if let Err(problem) = self.gates.client.run_on_sale(self.sale, SHUT, &phase, Vec::new()).await {
            return problem;
        }
        self.gates.host.log("error", "gate_damaged", json!({"sale": self.sale, "cause": format!("{damage:#}")}));
        self.ring().await;
        Code::Recovering.into()
    }

    /// Runs a script that only an open gate answers.
    pub(crate) async fn ask(self, script: Script, args: &impl Serialize) -> Result<Answer> {
        let answer = self.run(script, args).await?;
        if answer.verdict == Verdict::Ok { Ok(answer) } else { Err(Box::pin(self.refusal(answer.verdict)).await) }
    }

    pub(crate) async fn refusal(self, verdict: Verdict) -> Problem {
        match verdict {
            Verdict::Hidden => return Code::SaleNotFound.into(),
            Verdict::NoLine => return Code::NotFound.because("This sale has no line."),
            Verdict::HasLine => {
                return Code::Conflict.because("This sale has a line, so only buyers whose turn it is can buy.");
            }
            _ => {}
        }
        match self.gates.catalogue.holds(self.sale).await {
            Ok(Some(false)) => return Code::SaleNotFound.into(),
            Ok(Some(true)) => self.ring().await,
            // Anyone can make up ids, so only those of real sales are noted.
            Ok(None) => self.gates.bell.ring_if_due().await,
            Err(problem) => return problem,
        }
        Code::Recovering.into()
    }

    /// A bell that fails is no fault of the request: the drain's sweep finds the work within a second.
    pub async fn ring(self) {
        if let Err(problem) = Box::pin(self.gates.bell.ring(Some(self.sale))).await {
            self.gates.host.log_failure("ring", &problem);
        }
    }
}
