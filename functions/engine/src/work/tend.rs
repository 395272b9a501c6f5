//! One bounded piece of the drain's work on one sale.

use futures::future::{OptionFuture, join};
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

/// Without `has_chores`, a gate with no claims costs no query.
///
/// While claims pile up, a batch is left in `untold`. The next call tells the gate of it while MySQL takes another.
pub async fn tend(
    app: &'static App,
    owner: &str,
    sale: &str,
    has_chores: bool,
    untold: &mut Option<Batch>,
) -> Result<Tended> {
    let earlier = untold.take();
    let after = earlier.as_ref().and_then(|batch| batch.last_entry.as_ref());
    let Some(condition) = Gate { app, sale }.lease(owner, CLAIMS_PER_BATCH, after).await? else {
        return Ok(Tended::Leased);
    };
    match &earlier {
        // A place in one epoch's stream says nothing of another's.
        Some(batch) if batch.epoch() != condition.epoch => return Ok(Tended::Worked(Progress::More)),
        None if condition.entries.is_empty() && !has_chores => return Ok(Tended::Idle),
        _ => {}
    }

    let working = ledger::session(app, async |db| work(Change::begin(db, sale).await?, &condition).await);
    let (worked, told) = join(working, OptionFuture::from(earlier.map(|batch| batch.tell_gate(app)))).await;
    let (is_level, (progress, batch)) = (told.unwrap_or(Ok(true))?, worked?);
    let Some(batch) = batch else { return Ok(Tended::Worked(progress)) };
    if is_level && condition.entries.len() == CLAIMS_PER_BATCH {
        *untold = Some(batch);
    } else if !batch.tell_gate(app).await? {
        ledger::session(app, async |db| reconcile::step(Change::begin(db, sale).await?).await).await?;
        return Ok(Tended::Worked(Progress::More));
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
