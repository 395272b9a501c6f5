//! Shuts a gate, starts it afresh, and removes it.

use domain::problem::Result;
use serde_json::json;

use crate::{
    gates::Gate,
    inspection::Phase,
    scripts::sale::{REMOVE, RESET, SHUT},
};

impl Gate<'_> {
    /// `phase` is sealed or condemned.
    pub async fn shut(self, phase: Phase) -> Result<()> {
        self.run(SHUT, &json!({"phase": phase})).await.map(drop)
    }

    /// `epoch` and `version` are the ledger's.
    pub async fn reset(self, new_epoch: i64, epoch: i64, version: i64) -> Result<()> {
        self.run(RESET, &json!({"new_epoch": new_epoch, "epoch": epoch, "version": version})).await.map(drop)
    }

    /// Without `force`, it gives false if a message still waits.
    pub async fn remove(self, force: bool) -> Result<bool> {
        Ok(self.run(REMOVE, &json!({"force": force})).await?.read()?)
    }
}
