//! Variables, the clock, deadlines and the log.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashMap,
    pin::pin,
    rc::Rc,
};

use domain::{
    problem::{Code, Problem, Result},
    time::{DAY_MS, Time},
};
use futures::future::{Either, select};
use serde_json::json;

use crate::platform::Platform;

pub const MIN_SECRET_BYTES: usize = 32;
const FAILURE_LOG_PAUSE_MS: i64 = 1000;

pub struct Host {
    pub(crate) platform: Box<dyn Platform>,
    variables: RefCell<HashMap<&'static str, Rc<str>>>,
    failure_logged_ms: Cell<i64>,
    batch: RefCell<Option<Batch>>,
}

/// Each reading of a clock is a call to the host, so requests that run together share one.
#[derive(Default)]
struct Batch {
    size: usize,
    now_ms: OnceCell<i64>,
    steady_ms: OnceCell<i64>,
}

impl Host {
    /// It lives as long as its instance.
    pub fn start(platform: impl Platform + 'static) -> &'static Self {
        Box::leak(Box::new(Self {
            platform: Box::new(platform),
            variables: RefCell::default(),
            failure_logged_ms: Cell::new(0),
            batch: RefCell::default(),
        }))
    }

    pub fn runs_workers(&self) -> bool {
        self.platform.runs_workers()
    }

    /// This machine's clock. Sale windows follow Redis's clock instead, and holds follow MySQL's.
    pub fn now_ms(&self) -> i64 {
        let read = || self.platform.now_ms();
        self.batch.borrow().as_ref().map_or_else(read, |batch| *batch.now_ms.get_or_init(read))
    }

    /// For pauses and deadlines, since it never steps. It starts late enough that 0 is always long ago.
    pub fn steady_ms(&self) -> i64 {
        let read = || DAY_MS + (self.platform.monotonic_ns() / 1_000_000) as i64;
        self.batch.borrow().as_ref().map_or_else(read, |batch| *batch.steady_ms.get_or_init(read))
    }

    /// `poll` lets each of a batch's requests run until it must wait.
    pub fn run_batch(&self, size: usize, poll: impl FnOnce()) {
        self.batch.replace(Some(Batch { size, ..Batch::default() }));
        poll();
        self.batch.take();
    }

    /// `None` for a request that came by itself.
    pub(crate) fn batch_size(&self) -> Option<usize> {
        self.batch.borrow().as_ref().map(|batch| batch.size)
    }

    pub fn random(&self) -> u64 {
        self.platform.random()
    }

    pub async fn sleep(&self, ms: i64) {
        self.platform.sleep(ms).await;
    }

    /// Without the white space that a file or a paste leaves around it. An unset variable is empty.
    pub async fn variable(&self, name: &'static str) -> Result<Rc<str>> {
        if let Some(known) = self.variables.borrow().get(name) {
            return Ok(known.clone());
        }
        let value: Rc<str> = self.platform.variable(name).await?.trim().into();
        self.variables.borrow_mut().insert(name, value.clone());
        Ok(value)
    }

    pub async fn secret(&self, name: &'static str) -> Result<Rc<str>> {
        let secret = self.variable(name).await?;
        if secret.len() < MIN_SECRET_BYTES {
            return Err(misconfigured(name, &format!("must be at least {MIN_SECRET_BYTES} bytes long")));
        }
        Ok(secret)
    }

    pub async fn optional_secret(&self, name: &'static str) -> Result<Option<Rc<str>>> {
        if self.variable(name).await?.is_empty() { Ok(None) } else { self.secret(name).await.map(Some) }
    }

    pub async fn is_on(&self, name: &'static str) -> Result<bool> {
        Ok(["true", "1", "yes", "on"].contains(&self.variable(name).await?.to_lowercase().as_str()))
    }

    pub fn random_hex(&self) -> String {
        format!("{:016x}{:016x}", self.random(), self.random())
    }

    /// Gives `None` when the time runs out. The work may still take effect.
    pub async fn within<T>(&self, ms: i64, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(work), self.platform.sleep(ms)).await {
            Either::Left((outcome, _)) => Some(outcome),
            Either::Right(_) => None,
        }
    }

    pub fn log(&self, level: &str, event: &str, mut fields: serde_json::Value) {
        fields["time"] = json!(Time(self.now_ms()));
        fields["level"] = json!(level);
        fields["event"] = json!(event);
        self.platform.log(fields.to_string());
    }

    /// Refusals are not logged, and failures only once a second, since a crowd meets each one thousands of times.
    pub fn log_failure(&self, during: &str, problem: &Problem) {
        let Some(cause) = &problem.facts.cause else { return };
        let now_ms = self.steady_ms();
        if now_ms - self.failure_logged_ms.get() >= FAILURE_LOG_PAUSE_MS {
            self.failure_logged_ms.set(now_ms);
            self.log("error", "failure", json!({"during": during, "code": problem.code, "cause": cause}));
        }
    }
}

pub fn misconfigured(variable: &str, rule: &str) -> Problem {
    let detail = format!("The service is not set up: the variable {variable} {rule}.");
    Code::Unavailable.because(detail.clone()).caused_by(detail)
}

/// The items of a variable that holds a list, parted by commas or white space.
pub fn list_items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|entry| !entry.is_empty())
}
