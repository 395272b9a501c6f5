//! Brings a gate into step with the ledger, in bounded steps that any process may take, repeat or abandon.
//!
//! Each step is chosen under the sale's lock, from what the two stores hold at that moment.

use std::ops::Range;

use domain::{
    line::Line,
    problem::{Code, Problem, Result},
    update::{Row, Update},
};
use gate::{Applied, Inspection, Phase};
use ledger::{
    Contest, LockedSale, Operations, entrants,
    orders::{self, Filter, Sort},
};
use serde_json::json;

use crate::engine::Engine;

pub const MESSAGES_PER_COMMIT: usize = 2048;
const ROWS_PER_STEP: i64 = 5000;
/// A contest is won when it is this old. One that is older may have lain through an outage, in which nobody could answer.
const CONTEST_WON_MS: Range<i64> = 3000..5000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Done,
    More,
}

/// What is left after `max_steps` falls to the drain.
pub async fn steps(engine: &Engine, sale: &str, max_steps: usize) -> Result<()> {
    for _ in 0..max_steps {
        if lock_and_step(engine, sale).await? == Progress::Done {
            return Ok(());
        }
    }
    engine.gates.of(sale).ring().await;
    Ok(())
}

pub async fn lock_and_step(engine: &Engine, sale: &str) -> Result<Progress> {
    engine.ledger.session(async |db| step(engine, LockedSale::lock(db, sale).await?).await).await
}

pub async fn step(engine: &Engine, locked: LockedSale<'_>) -> Result<Progress> {
    let id = locked.sale.id.clone();
    let gate = engine.gates.of(&id);
    if locked.sale.retire_ms.is_none() {
        return Ok(Progress::Done);
    }
    let mut inspection = gate.inspect(0, None).await?;
    if inspection.follows(locked.sale.epoch, locked.sale.version) {
        let progress = catch_up(engine, &locked, &inspection).await?;
        if locked.sale.contested_ms.is_some() {
            locked.commit(Operations { contest: Some(Contest::End), ..Operations::default() }).await?;
        }
        return Ok(progress);
    }

    let cause = describe(&inspection);
    gate.shut(if inspection.is_damaged { Phase::Condemned } else { Phase::Sealed }).await?;
    let has_won = contest_age_ms(&locked).is_some_and(|age_ms| CONTEST_WON_MS.contains(&age_ms));
    if inspection.is_superseded(locked.sale.epoch) && !has_won {
        return Err(contest(locked).await);
    }
    inspection = gate.inspect(MESSAGES_PER_COMMIT, None).await?;
    if let Some(last) = inspection.messages.last().map(|last| last.id).filter(|_| inspection.epoch == locked.sale.epoch)
    {
        let queued = inspection.messages.into_iter().map(|message| message.queued).collect();
        let sale = locked.commit(Operations { queued, ..Operations::default() }).await?.sale;
        gate.trim(sale.epoch, sale.version, last).await?;
        return Ok(Progress::More);
    }

    // The gate moves first. If the commit then fails, the epochs differ and the next step starts over.
    // An epoch is a time, so that neither another Redis nor what is left of a deleted sale has the same one.
    let epoch = locked.now_ms.max(locked.sale.epoch.max(inspection.epoch) + 1);
    gate.reset(epoch, locked.sale.epoch, locked.sale.version).await?;
    if locked.sale.epoch > 0 {
        let fields = json!({"sale": id, "epoch": epoch, "cause": cause, "claims_discarded": inspection.backlog});
        engine.host.log("warn", "gate_recovering", fields);
    }
    locked.commit(Operations { new_epoch: Some(epoch), contest: Some(Contest::End), ..Operations::default() }).await?;
    Ok(Progress::More)
}

/// Two masters that each took the gate at once would never serve. So the one that has lost it asks, and waits.
async fn contest(locked: LockedSale<'_>) -> Problem {
    let cause = format!("another Redis has the gate of {}, so two servers act as master", locked.sale.id);
    if contest_age_ms(&locked).is_none()
        && let Err(problem) = locked.commit(Operations { contest: Some(Contest::Raise), ..Operations::default() }).await
    {
        return problem;
    }
    Problem::from(Code::Recovering).caused_by(cause)
}

/// `None` if there is no contest, or it has lapsed.
fn contest_age_ms(locked: &LockedSale<'_>) -> Option<i64> {
    Some(locked.now_ms - locked.sale.contested_ms?).filter(|age_ms| (0..CONTEST_WON_MS.end).contains(age_ms))
}

/// Copies one page of rows into a gate that follows the ledger.
pub async fn catch_up(engine: &Engine, locked: &LockedSale<'_>, inspection: &Inspection) -> Result<Progress> {
    let LockedSale { db, sale, .. } = locked;
    let newer = Filter { sort: Sort::Version, after: Some(inspection.version), ..Filter::default() };
    let orders = orders::list(db, sale, &newer, ROWS_PER_STEP).await?;
    let mut rows = Row::merge(orders, entrants::changed_after(db, &sale.id, inspection.version, ROWS_PER_STEP).await?);
    rows.truncate(ROWS_PER_STEP as usize);
    let page_end = rows.get(ROWS_PER_STEP as usize - 1).map(Row::version);
    let update = Update {
        epoch: sale.epoch,
        from_version: inspection.version,
        to_version: page_end.unwrap_or(sale.version),
        rows,
        deferred_ms: sale.clock.deferred_ms,
        line: sale.line.as_ref().map(Line::published),
        settings: Some(sale.settings.clone()),
        opens: page_end.is_none(),
    };
    if !(engine.gates.of(&sale.id).apply(&update).await? == Applied::Copied && update.opens) {
        return Ok(Progress::More);
    }
    engine.gates.catalogue.amend(&[(&sale.id, sale.settings.access.into())], None).await?;
    if inspection.phase == Phase::Loading {
        engine.host.log("info", "gate_open", json!({"sale": sale.id, "epoch": sale.epoch, "orders": sale.order_count}));
    }
    Ok(Progress::Done)
}

fn describe(inspection: &Inspection) -> &'static str {
    match inspection.phase {
        Phase::Missing => "the gate is missing",
        _ if inspection.has_earlier_form => "an earlier release wrote the gate",
        _ if !inspection.is_trusted => "Redis has a new replication id",
        _ if inspection.is_damaged => "the gate's records disagree",
        Phase::Sealed | Phase::Condemned => "the gate was shut",
        Phase::Open | Phase::Loading => "the gate's epoch or version is not the ledger's",
    }
}
