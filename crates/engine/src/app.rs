//! What one instance remembers between requests. It may vanish at any moment, so all of it is a cache.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    pin::pin,
    rc::Rc,
};

use futures::future::{Either, select};
use serde_json::json;

use crate::{
    domain::{order::Order, time::Time},
    gate,
    host::Host,
    ledger,
    problem::{Code, Problem, Result},
    sharing::SharedCalls,
};

const MIN_SECRET_BYTES: usize = 32;
const FAILURE_LOG_PAUSE_MS: i64 = 1000;

pub struct App {
    pub(crate) host: Box<dyn Host>,
    pub(crate) redis: gate::Link,
    pub(crate) gates: gate::Memory,
    pub(crate) mysql: ledger::Pool,
    pub(crate) settlements: SharedCalls<ledger::Settlement, Result<Order>>,
    variables: RefCell<HashMap<&'static str, Rc<str>>>,
    failure_logged_ms: Cell<i64>,
}

impl App {
    /// The app lives as long as its instance.
    pub fn start(host: impl Host + 'static) -> &'static Self {
        Box::leak(Box::new(Self {
            host: Box::new(host),
            redis: gate::Link::default(),
            gates: gate::Memory::default(),
            mysql: ledger::Pool::default(),
            settlements: SharedCalls::default(),
            variables: RefCell::default(),
            failure_logged_ms: Cell::new(0),
        }))
    }

    /// Without the white space that a file or a paste leaves around it. An unset variable is empty.
    pub(crate) async fn variable(&self, name: &'static str) -> Result<Rc<str>> {
        if let Some(known) = self.variables.borrow().get(name) {
            return Ok(known.clone());
        }
        let value: Rc<str> = self.host.variable(name).await?.trim().into();
        self.variables.borrow_mut().insert(name, value.clone());
        Ok(value)
    }

    pub(crate) async fn secret(&self, name: &'static str) -> Result<Rc<str>> {
        let secret = self.variable(name).await?;
        if secret.len() < MIN_SECRET_BYTES {
            return Err(misconfigured(name, &format!("must be at least {MIN_SECRET_BYTES} bytes long")));
        }
        Ok(secret)
    }

    pub(crate) async fn is_on(&self, name: &'static str) -> Result<bool> {
        Ok(["true", "1", "yes", "on"].contains(&self.variable(name).await?.to_lowercase().as_str()))
    }

    pub(crate) fn random_hex(&self) -> String {
        format!("{:016x}{:016x}", self.host.random(), self.host.random())
    }

    /// Gives `None` when the time runs out. The work may still take effect.
    pub(crate) async fn within<T>(&self, ms: i64, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(work), self.host.sleep(ms)).await {
            Either::Left((outcome, _)) => Some(outcome),
            Either::Right(_) => None,
        }
    }

    pub(crate) fn log(&self, level: &str, event: &str, mut fields: serde_json::Value) {
        fields["time"] = json!(Time(self.host.now_ms()));
        fields["level"] = json!(level);
        fields["event"] = json!(event);
        self.host.log(fields.to_string());
    }

    /// Refusals are not logged, and failures only once a second, since a crowd meets each one thousands of times.
    pub(crate) fn log_failure(&self, during: &str, problem: &Problem) {
        let Some(cause) = &problem.facts.cause else { return };
        let now_ms = self.host.now_ms();
        if now_ms - self.failure_logged_ms.get() >= FAILURE_LOG_PAUSE_MS {
            self.failure_logged_ms.set(now_ms);
            self.log("error", "failure", json!({"during": during, "code": problem.code, "cause": cause}));
        }
    }
}

pub(crate) fn misconfigured(variable: &str, rule: &str) -> Problem {
    let detail = format!("The service is not set up: the variable {variable} {rule}.");
    Code::Unavailable.because(detail.clone()).caused_by(detail)
}

/// The entries of a variable that holds a list, parted by commas or white space.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|entry| !entry.is_empty())
}
