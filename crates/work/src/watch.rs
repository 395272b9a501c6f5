//! The drain's watch on whether payments can be taken. While they cannot, holds stand still.

use std::cell::Cell;

use anyhow::anyhow;
use domain::{hold_clock::SILENCE_MS, problem::Result};
use futures::future::select_ok;
use host::list_items;
use ledger::{
    attendance::{self, Service, Witness},
    sales,
};

use crate::engine::Engine;

pub const PAUSE_MS: i64 = 400;
const HEALTH_DEADLINE_MS: i64 = 1500;

pub struct Watch {
    /// When the last look that went well began.
    served_ms: Cell<i64>,
    has_failed: Cell<bool>,
    reaches_http: Cell<bool>,
}

impl Watch {
    pub fn new(engine: &Engine) -> Self {
        Self { served_ms: engine.host.steady_ms().into(), has_failed: false.into(), reaches_http: true.into() }
    }

    pub fn service(&self, engine: &Engine) -> Service {
        let witness = if self.has_failed.get() { Witness::FailingWatch } else { Witness::Watch };
        Service { witness, failing_for_ms: None, unseen_ms: engine.host.steady_ms() - self.served_ms.get() }
    }

    pub fn reaches_http(&self) -> bool {
        self.reaches_http.get()
    }

    /// Gives the sales whose holds must be deferred.
    pub async fn look(&self, engine: &Engine) -> Result<Vec<String>> {
        let began_ms = engine.host.steady_ms();
        let due = self.attend(engine).await;
        self.has_failed.set(due.is_err());
        due.inspect(|_| self.served_ms.set(began_ms))
    }

    async fn attend(&self, engine: &Engine) -> Result<Vec<String>> {
        let health = check_http(engine).await;
        self.reaches_http.set(health.is_ok());
        health?;
        let mut due = engine.ledger.session(attendance::attend_all).await?;
        if self.has_failed.get() {
            // A longer failure shows as a silence, unless it was this drain's alone and another went on attending.
            let failed_for_ms = self.service(engine).unseen_ms.min(SILENCE_MS);
            for sale in engine.ledger.session(sales::summaries).await?.into_iter().filter(|sale| sale.has_holds) {
                engine.gates.of(&sale.id).note_failure(failed_for_ms).await;
                due.push(sale.id);
            }
        }
        Ok(due)
    }
}

/// A drain that shares its process with HTTP is given no URL.
async fn check_http(engine: &Engine) -> Result<()> {
    let urls = engine.host.variable("health_urls").await?;
    let ask = async |url: &str| {
        let status = engine.sender.send(http::Request::get(url).header("content-length", 0).body(Vec::new())?).await?;
        (status == 200).ok_or_else(|| anyhow!("the answer was {status}"))
    };
    let asked: Vec<_> = list_items(&urls).map(|url| Box::pin(ask(url))).collect();
    if asked.is_empty() {
        return Ok(());
    }
    let error = match engine.host.within(HEALTH_DEADLINE_MS, select_ok(asked)).await {
        Some(Ok(_)) => return Ok(()),
        Some(Err(error)) => error,
        None => anyhow!("no answer came in time"),
    };
    Err(error.context("none of health_urls answers, so holds stand still").into())
}
