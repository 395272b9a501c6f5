//! One bounded piece of the drain's work on one sale.

use serde_json::json;

use super::reconcile::{self, CLAIMS_PER_BATCH, Progress};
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
pub async fn tend(app: &'static App, owner: &str, sale: &str, has_chores: bool) -> Result<Tended> {
    let Some(condition) = Gate { app, sale }.lease(owner, CLAIMS_PER_BATCH).await? else { return Ok(Tended::Leased) };
    if condition.entries.is_empty() && !has_chores {
        return Ok(Tended::Idle);
    }
    ledger::session(app, async |db| {
        let mut change = Change::begin(db, sale).await?;
        let Change { sale: row, .. } = &change;
        if row.retire_ms.is_none() {
            return Ok(Progress::Done);
        }
        if !condition.follows(row.epoch, row.version) || condition.phase != Phase::Open {
            return reconcile::step(change).await.map(|_| Progress::More);
        }
        if condition.entries.is_empty() && !change.has_holds_due() && !change.has_turns_due() {
            return chores(change, &condition).await;
        }
        change.expire_due().await?;
        reconcile::record(&mut change, &condition.entries).await?;
        let mut has_more = change.has_holds_due() || condition.backlog > condition.entries.len() as i64;
        if condition.backlog <= condition.entries.len() as i64 {
            change.freeze_if_started(condition.now_ms);
            change.give_turns().await?;
            // Before the freeze, the two stores' clocks may disagree on whether the sale has started.
            has_more |= change.has_turns_due() && change.sale.line.as_ref().is_some_and(|line| line.shuffled.is_some());
        }
        if !reconcile::commit(change, &condition.entries).await? {
            return reconcile::step(Change::begin(db, sale).await?).await.map(|_| Progress::More);
        }
        Ok(if has_more { Progress::More } else { Progress::Done })
    })
    .await
    .map(Tended::Worked)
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
