//! One bounded piece of the drain's work on one sale.

use futures::future::{OptionFuture, join3};
use serde_json::json;

use super::{
    batch::{self, Batch, CLAIMS_PER_BATCH},
    reconcile::{self, Progress},
};
use crate::{
    app::App,
    gate::{Condition, Gate, Phase, catalogue, catalogue::Listing},
    ledger::{self, Change},
    problem::Result,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tended {
    /// Another drain has the lease.
    Leased,
    Idle,
    Worked(Progress),
}

/// What one call leaves to the next while claims pile up.
pub struct Handover {
    pub committed: Batch,
    next: Condition,
}

/// Without `has_chores`, a gate with no claims costs no query.
///
/// While MySQL takes a full batch, the gate copies the one before it and gives the one after it.
pub async fn tend(
    app: &'static App,
    owner: &str,
    sale: &str,
    has_chores: bool,
    handover: &mut Option<Handover>,
) -> Result<Tended> {
    let gate = Gate { app, sale };
    let (earlier, condition) = match handover.take() {
        Some(Handover { committed, next }) => (Some(committed), next),
        None => match gate.lease(owner, CLAIMS_PER_BATCH, None).await? {
            None => return Ok(Tended::Leased),
            Some(condition) if condition.entries.is_empty() && !has_chores => return Ok(Tended::Idle),
            Some(condition) => (None, condition),
        },
    };

    let last_if_full = condition.entries.get(CLAIMS_PER_BATCH - 1);
    let (worked, earlier_was_copied, next) = join3(
        ledger::session(app, async |db| work(Change::begin(db, sale).await?, &condition).await),
        OptionFuture::from(earlier.map(|batch| batch.copy_to_gate(app))),
        OptionFuture::from(last_if_full.map(|last| gate.lease(owner, CLAIMS_PER_BATCH, Some(last)))),
    )
    .await;
    let (gate_keeps_up, (progress, batch)) = (earlier_was_copied.unwrap_or(Ok(true))?, worked?);
    let Some(batch) = batch else { return Ok(Tended::Worked(progress)) };
    // A place in one epoch's stream says nothing of another's.
    let follows_on = |next: &Condition| gate_keeps_up && next.epoch == condition.epoch && !next.entries.is_empty();
    if let Some(next) = next.and_then(Result::ok).flatten().filter(follows_on) {
        *handover = Some(Handover { committed: batch, next });
    } else if !batch.copy_to_gate(app).await? {
        return reconcile::lock_and_step(app, sale).await.map(|_| Tended::Worked(Progress::More));
    }
    Ok(Tended::Worked(progress))
}

async fn work(mut change: Change<'_>, condition: &Condition) -> Result<(Progress, Option<Batch>)> {
    let Change { sale: row, .. } = &change;
    if row.retire_ms.is_none() {
        return Ok((Progress::Done, None));
    }
    if !condition.follows(row.epoch, row.version) || condition.phase != Phase::Open {
        return reconcile::step(change).await.map(|_| (Progress::More, None));
    }
    if condition.entries.is_empty() && !change.has_holds_due() && !change.has_turns_due() {
        return Ok((chores(change, condition).await?, None));
    }
    change.expire_due().await?;
    batch::record(&mut change, &condition.entries).await?;
    let claims_may_wait = condition.entries.len() == CLAIMS_PER_BATCH;
    let mut has_more = change.has_holds_due() || claims_may_wait;
    if !claims_may_wait {
        change.freeze_if_started(condition.now_ms);
        change.give_turns().await?;
        // Before the freeze, the two stores' clocks may disagree on whether the sale has started.
        has_more |= change.has_turns_due() && change.sale.line.as_ref().is_some_and(|line| line.shuffled.is_some());
    }
    let progress = if has_more { Progress::More } else { Progress::Done };
    Ok((progress, Some(Batch::commit(change, &condition.entries).await?)))
}

async fn chores(mut change: Change<'_>, condition: &Condition) -> Result<Progress> {
    let (app, sale) = (change.db.app, &mut change.sale);
    let is_over = sale.next_expiry_ms.is_none() && sale.retire_ms.is_some_and(|retire_ms| retire_ms <= change.now_ms);
    if is_over && (Gate { app, sale: &sale.id }).retire().await? {
        catalogue::amend(app, &[(&sale.id, Listing::Gone)], false).await?;
        app.log("info", "gate_retired", json!({"sale": sale.id}));
        sale.retire_ms = None;
        change.commit().await?;
    } else if condition.version < sale.version {
        return reconcile::step(change).await;
    }
    Ok(Progress::Done)
}
