//! The gate: Redis admits the crowd quickly, and answers all its questions. It knows nothing of MySQL.

mod buying;
pub mod catalogue;
mod fault;
mod line;
mod link;
mod node;
mod reading;
mod record;
mod rules;
mod script;
mod upkeep;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

pub use buying::{Claim, Purchase, Purchased};
pub use link::Link;
pub use node::Info;
pub use reading::Status;
pub use record::Queued;
use strum::IntoStaticStr;
pub use upkeep::{Condition, Entry, Phase};

use crate::{
    app::App,
    domain::{order::Order, shuffle::Shuffle},
    problem::{Code, Problem, Result},
    sharing::SharedCalls,
    value::{Fields, Value},
};

/// In the order in which the prelude names them.
const KEYS: &[&str] = &["gate", "orders", "buyers", "claims", "lease", "rates", "line"];

#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub app: &'a App,
    pub sale: &'a str,
}

/// A sale whose access is `backend` does not exist for buyers.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Caller {
    Buyer,
    Operator,
}

/// What an instance remembers of the gates, and the calls that its requests share.
#[derive(Default)]
pub struct Memory {
    terms: RefCell<HashMap<String, Rc<buying::Terms>>>,
    shortages: RefCell<HashMap<String, (Code, i64)>>,
    openings: SharedCalls<(), Rc<buying::Opening>>,
    purchases: SharedCalls<Purchase, Result<Purchased>>,
    statuses: SharedCalls<(), Rc<Status>>,
    polls: SharedCalls<String, Option<Order>>,
    places: SharedCalls<(String, Option<String>), Result<line::Place>>,
    /// The last one used, with the hash of its list.
    shuffle: RefCell<Option<(String, Shuffle)>>,
    rang_ms: Cell<i64>,
    pub has_rung: Cell<bool>,
}

impl Gate<'_> {
    async fn run(self, script: &script::Script, arguments: Vec<Value>) -> Result<(String, Fields)> {
        let mut reply = self.app.redis.run(self.app, script, (self.sale, KEYS), arguments).await?;
        Ok((reply.read()?, reply))
    }

    /// Runs a script that only an open gate answers.
    async fn enter(self, script: &script::Script, arguments: Vec<Value>) -> Result<Fields> {
        match self.run(script, arguments).await? {
            (entry, reply) if entry == "ok" => Ok(reply),
            (entry, _) => Err(Box::pin(self.why_shut(&entry)).await),
        }
    }

    async fn why_shut(self, entry: &str) -> Problem {
        match entry {
            "hidden" => return Code::SaleNotFound.into(),
            "no_line" => return Code::NotFound.because("This sale has no line."),
            "has_line" => {
                return Code::Conflict.because("This sale has a line, so only buyers whose turn it is can buy.");
            }
            _ => {}
        }
        match catalogue::holds(self.app, self.sale).await {
            Ok(Some(false)) => return Code::SaleNotFound.into(),
            Ok(Some(true)) => self.ring().await,
            // Anyone can make up ids, so only those of real sales are noted.
            Ok(None) => catalogue::ring_if_due(self.app).await,
            Err(problem) => return problem,
        }
        Code::Recovering.into()
    }

    /// A bell that fails is no fault of the request: the drain's sweep finds the work within a second.
    pub async fn ring(self) {
        self.app.gates.has_rung.set(true);
        if let Err(problem) = Box::pin(catalogue::ring(self.app, self.sale)).await {
            self.app.log_failure("ring", &problem);
        }
    }
}
