//! What a gate keeps on the ledger's behalf: that payments have failed, and when the ledger last vouched for it.

use domain::problem::Result;
use serde::Deserialize;
use serde_json::json;

use crate::{
    gates::Gate,
    scripts::sale::{NOTE_FAILURE, VOUCH},
};

/// Whether the gate is known to be the one that the ledger follows.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Vouching {
    Vouched,
    /// This caller must ask the ledger.
    Ask,
    /// Another is asking.
    Wait,
}

impl Gate<'_> {
    /// No payment could be taken since `age_ms` ago. If Redis fails too, the drain's own attendance must tell.
    pub async fn note_failure(self, age_ms: i64) {
        if let Err(problem) = self.run(NOTE_FAILURE, &json!({"age_ms": age_ms})).await {
            self.gates.host.log_failure("noting an outage", &problem);
        }
    }

    pub async fn forget_failure(self, failing_since_ms: i64) -> Result<()> {
        self.run(NOTE_FAILURE, &json!({"counted_ms": failing_since_ms})).await.map(drop)
    }

    pub async fn vouching(self) -> Result<Vouching> {
        Ok(self.run(VOUCH, &json!({"is_vouched_for": false})).await?.read()?)
    }

    pub async fn vouch(self) -> Result<()> {
        self.run(VOUCH, &json!({"is_vouched_for": true})).await.map(drop)
    }
}
