//! Wakes the workers, tells the drain which sales want it, and keeps the workers' heartbeats.

use std::{cell::Cell, rc::Rc};

use domain::problem::Result;
use serde::Serialize;
use serde_json::json;

use crate::{
    answer::Verdict,
    client::Client,
    scripts::catalogue::{BEAT, RING, TAKE_SWEEP, TAKE_WANTED},
};

const HEARTBEAT_MS: i64 = 2500;
const RING_PAUSE_MS: i64 = 1000;

pub struct Bell {
    client: Rc<Client>,
    rang_ms: Cell<i64>,
    has_rung_for_a_sale: Cell<bool>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Worker {
    Drain,
    Notify,
}

pub struct Readiness {
    pub has_catalogue: bool,
    pub drain_is_up: bool,
    pub notify_is_up: bool,
}

impl Bell {
    pub(crate) fn new(client: Rc<Client>) -> Self {
        Self { client, rang_ms: Cell::new(0), has_rung_for_a_sale: Cell::new(false) }
    }

    pub async fn ring(&self, sale: Option<&str>) -> Result<Readiness> {
        self.rang_ms.set(self.client.dialer.host.steady_ms());
        self.has_rung_for_a_sale.update(|has_rung| has_rung || sale.is_some());
        let answer = self.client.run_on_catalogue(RING, &json!({"sale": sale, "heartbeat_ms": HEARTBEAT_MS})).await?;
        let (drain_is_up, notify_is_up) = answer.read()?;
        Ok(Readiness { has_catalogue: answer.verdict == Verdict::Ok, drain_is_up, notify_is_up })
    }

    pub async fn ring_if_due(&self) {
        let host = self.client.dialer.host;
        if host.steady_ms() - self.rang_ms.get() >= RING_PAUSE_MS
            && let Err(problem) = self.ring(None).await
        {
            host.log_failure("ring", &problem);
        }
    }

    /// Whether this instance has rung for a sale since it was last asked.
    pub fn take_has_rung(&self) -> bool {
        self.has_rung_for_a_sale.take()
    }

    pub async fn take_wanted(&self) -> Result<Vec<String>> {
        Ok(self.client.run_on_catalogue(TAKE_WANTED, &()).await?.read()?)
    }

    pub async fn take_sweep(&self) -> Result<bool> {
        Ok(self.client.run_on_catalogue(TAKE_SWEEP, &()).await?.read()?)
    }

    pub async fn beat(&self, worker: Worker) -> Result<()> {
        self.client.run_on_catalogue(BEAT, &json!({"worker": worker, "life_ms": HEARTBEAT_MS})).await.map(drop)
    }
}
