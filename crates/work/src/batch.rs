//! A run of messages on its way from the gate's stream into the ledger, and back as rows.

use domain::problem::Result;
use gate::{Message, MessageId};
use ledger::{Committed, LockedSale, Operations};

use crate::engine::Engine;

pub const MESSAGES_PER_BATCH: usize = 2048;

/// Committed, but not yet known to the gate. To drop one is as safe as to crash: the gate catches up later.
pub struct Batch {
    pub committed: Committed,
    last_message: Option<MessageId>,
}

impl Batch {
    /// `messages` must come from a gate of the ledger's epoch.
    pub async fn commit(locked: LockedSale<'_>, messages: Vec<Message>, beside: Operations) -> Result<Self> {
        let last_message = messages.last().map(|last| last.id);
        let queued = messages.into_iter().map(|message| message.queued).collect();
        Ok(Self { committed: locked.commit(Operations { queued, ..beside }).await?, last_message })
    }

    /// Gives whether the gate took the new rows. It forgets the messages once it has them, from here or elsewhere.
    pub async fn copy_to_gate(self, engine: &Engine) -> Result<bool> {
        let Committed { sale, update, .. } = &self.committed;
        let gate = engine.gates.of(&sale.id);
        let is_applied = gate.apply(update).await?;
        if let Some(last) = self.last_message {
            gate.trim(sale.epoch, sale.version, last).await?;
        }
        Ok(is_applied)
    }
}
