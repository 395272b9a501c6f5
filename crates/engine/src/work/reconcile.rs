//! Brings a gate into step with the ledger, in bounded steps that any process may take, repeat or abandon.
//!
//! Each step is chosen under the sale's lock, from what the two stores hold at that moment.

use serde_json::json;

use super::batch::{self, Batch, CLAIMS_PER_BATCH};
use crate::{
    app::App,
    domain::{
        line::Line,
        update::{Row, Update},
    },
    gate::{Condition, Gate, Phase, catalogue},
    ledger::{
        self, Change, Committed, Db, line,
        orders::{self, Filter, Sort},
    },
    problem::Result,
};

const ROWS_PER_STEP: i64 = 5000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Done,
    More,
}

/// What is left after `max_steps` falls to the drain.
pub async fn steps(app: &'static App, sale: &str, max_steps: usize) -> Result<()> {
    for _ in 0..max_steps {
        if lock_and_step(app, sale).await? == Progress::Done {
            return Ok(());
        }
    }
    Gate { app, sale }.ring().await;
    Ok(())
}

pub async fn lock_and_step(app: &'static App, sale: &str) -> Result<Progress> {
    ledger::session(app, async |db| step(Change::begin(db, sale).await?).await).await
}

pub async fn step(mut change: Change<'_>) -> Result<Progress> {
    let id = change.sale.id.clone();
    let gate = Gate { app: change.db.app, sale: &id };
    if change.sale.retire_ms.is_none() {
        return Ok(Progress::Done);
    }
    let mut condition = gate.inspect(0, None).await?;
    if condition.follows(change.sale.epoch, change.sale.version) {
        return catch_up(&change, &condition).await;
    }

    let cause = describe(&condition);
    gate.shut(if condition.is_damaged { Phase::Condemned } else { Phase::Sealed }).await?;
    condition = gate.inspect(CLAIMS_PER_BATCH, None).await?;
    if condition.epoch == change.sale.epoch && !condition.entries.is_empty() {
        batch::record(&mut change, &condition.entries).await?;
        Batch::commit(change, &condition.entries).await?.copy_to_gate(gate.app).await?;
        return Ok(Progress::More);
    }

    // The gate moves first. If the commit then fails, the epochs differ and the next step starts over.
    let epoch = change.sale.epoch.max(condition.epoch) + 1;
    gate.reset(epoch, change.sale.epoch, change.sale.version).await?;
    if change.sale.epoch > 0 {
        let fields = json!({"sale": id, "epoch": epoch, "cause": cause, "claims_discarded": condition.backlog});
        gate.app.log("warn", "gate_recovering", fields);
    }
    change.sale.epoch = epoch;
    change.commit().await?;
    Ok(Progress::More)
}

/// Copies one page of rows into a gate that follows the ledger.
pub async fn catch_up(change: &Change<'_>, condition: &Condition) -> Result<Progress> {
    let Change { db, sale, .. } = change;
    let newer = Filter { sort: Sort::Version, after: Some(condition.version), ..Filter::default() };
    let orders = orders::list(db, &sale.id, &newer, ROWS_PER_STEP).await?;
    let mut rows = Row::merge(orders, line::changed_after(db, &sale.id, condition.version, ROWS_PER_STEP).await?);
    rows.truncate(ROWS_PER_STEP as usize);
    let page_end = rows.get(ROWS_PER_STEP as usize - 1).map(Row::version);
    let update = Update {
        epoch: sale.epoch,
        from_version: condition.version,
        to_version: page_end.unwrap_or(sale.version),
        rows,
        line: sale.line.as_ref().map(Line::published),
        settings: Some(sale.settings.clone()),
        opens: page_end.is_none(),
    };
    if !(Gate { app: db.app, sale: &sale.id }.apply(&update).await? && update.opens) {
        return Ok(Progress::More);
    }
    catalogue::amend(db.app, &[(&sale.id, sale.settings.access.into())], false).await?;
    if condition.phase == Phase::Loading {
        db.app.log("info", "gate_open", json!({"sale": sale.id, "epoch": sale.epoch, "orders": sale.order_count}));
    }
    Ok(Progress::Done)
}

/// After a commit. The change stands whatever happens here, and the drain's sweep makes good a failure.
pub async fn tell_gate(db: &Db, Committed { sale, update }: &Committed) {
    let gate = Gate { app: db.app, sale: &sale.id };
    let told = async {
        let is_needed = sale.retire_ms.is_some() && update.to_version > update.from_version;
        if is_needed && !gate.apply(update).await? && step(Change::begin(db, &sale.id).await?).await? == Progress::More
        {
            gate.ring().await;
        }
        Ok(())
    };
    if let Err(problem) = told.await {
        db.app.log_failure("updating the gate", &problem);
    }
}

fn describe(condition: &Condition) -> &'static str {
    match condition.phase {
        Phase::Missing => "the gate is missing",
        _ if !condition.is_trusted => "Redis has a new replication id",
        _ if condition.is_damaged => "the gate's records disagree",
        Phase::Sealed | Phase::Condemned => "the gate was shut",
        Phase::Open | Phase::Loading => "the gate's epoch or version is not the ledger's",
    }
}
