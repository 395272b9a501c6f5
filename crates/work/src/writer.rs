//! A sale's writer: whoever holds its lock commits all that they have in one transaction, and then publishes it.
//!
//! The drain brings claims, joins and timed work. Payments and cancellations come with their requests instead, since
//! they must be taken while Redis, and so the way to the drain, is down.

use domain::problem::Result;
use gate::{Applied, Message, MessageId};
use ledger::{Committed, LockedSale, Operations};

use crate::{
    engine::Engine,
    reconcile::{self, Progress},
};

/// The lock is free before a change is published, so the one before it may still be on its way.
const PAUSES_FOR_EARLIER_MS: [i64; 4] = [1, 3, 9, 27];

/// Committed, but not yet known to the gate. To drop it is as safe as to crash: the gate catches up later.
pub struct Written {
    pub committed: Committed,
    last_message: Option<MessageId>,
}

/// `messages` must come from a gate of the ledger's epoch.
pub async fn write(locked: LockedSale<'_>, messages: Vec<Message>, beside: Operations) -> Result<Written> {
    let last_message = messages.last().map(|last| last.id);
    let queued = messages.into_iter().map(|message| message.queued).collect();
    Ok(Written { committed: locked.commit(Operations { queued, ..beside }).await?, last_message })
}

impl Written {
    /// Copies the change to the gate, which then forgets its messages. A gate that will not take it catches up instead.
    pub async fn publish(&self, engine: &Engine) -> Result<Progress> {
        let Committed { sale, update, .. } = &self.committed;
        let has_news = update.to_version > update.from_version || self.last_message.is_some();
        if sale.retire_ms.is_none() || !has_news {
            return Ok(Progress::Done);
        }
        let (gate, mut pauses_ms) = (engine.gates.of(&sale.id), PAUSES_FOR_EARLIER_MS.into_iter());
        let progress = loop {
            match (gate.apply(update).await?, pauses_ms.next()) {
                (Applied::Copied, _) => break Progress::Done,
                (Applied::Early, Some(pause_ms)) => engine.host.sleep(pause_ms).await,
                _ => break Box::pin(reconcile::lock_and_step(engine, &sale.id)).await?,
            }
        };
        if let Some(last) = self.last_message {
            gate.trim(sale.epoch, sale.version, last).await?;
        }
        Ok(progress)
    }
}
