//! A run of entries on its way from the gate's stream into the ledger, and back as rows.

use serde_json::json;

use crate::{
    app::App,
    gate::{Entry, Gate, Queued},
    ledger::{Change, Committed},
    problem::Result,
};

pub const CLAIMS_PER_BATCH: usize = 2048;

/// Committed, but not yet known to the gate. To drop one is as safe as to crash: the gate catches up later.
pub struct Batch {
    committed: Committed,
    last_entry: Option<Entry>,
}

/// `entries` must come from a gate of the ledger's epoch.
pub async fn record(change: &mut Change<'_>, entries: &[Entry]) -> Result<()> {
    let (app, mut claims, mut joins) = (change.db.app, Vec::new(), Vec::new());
    for entry in entries {
        match entry.read() {
            Ok(Queued::Claim(claim)) => claims.push(claim),
            Ok(Queued::Join(entrant, joined_ms)) => joins.push((entrant, joined_ms)),
            Err(fault) => {
                change.park(&entry.id, &entry.payload, &fault.to_string()).await?;
                let fields = json!({"sale": change.sale.id, "entry": entry.id, "fault": fault.to_string()});
                app.log("error", "claim_parked", fields);
            }
        }
    }
    change.record(claims).await?;
    change.record_joins(joins).await
}

impl Batch {
    pub async fn commit(change: Change<'_>, recorded: &[Entry]) -> Result<Self> {
        Ok(Self { committed: change.commit().await?, last_entry: recorded.last().cloned() })
    }

    /// Gives whether the gate took the new rows. It forgets the entries once it has them, from here or elsewhere.
    pub async fn copy_to_gate(self, app: &App) -> Result<bool> {
        let Committed { sale, update } = &self.committed;
        let gate = Gate { app, sale: &sale.id };
        let is_applied = gate.apply(update).await?;
        if let Some(last) = &self.last_entry {
            gate.trim(sale.epoch, sale.version, last).await?;
        }
        Ok(is_applied)
    }
}
