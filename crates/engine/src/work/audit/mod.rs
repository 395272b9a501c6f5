//! Holds both stores against each other and against the order rows.
//!
//! Long scans run with no lock and yield only suspects. Verdicts are given under the sale's lock, with the gate level
//! with the ledger, so a sale in full swing raises no false alarm.

mod compare;
mod finding;
mod pending;

use std::collections::HashMap;

use serde::Serialize;

use self::finding::{Finding, Kind};
use super::reconcile::{self, Progress};
use crate::{
    app::App,
    domain::stock::Units,
    gate::{Caller, Gate, Phase},
    ledger::{
        self, Change, Db,
        claims::{self, Parked},
        orders::{self, Filter},
        sales::{self, Sale},
        tallies,
    },
    problem::{Code, Result},
};

const PAGE: i64 = 1000;
const MAX_FINDINGS: usize = 100;
const MAX_SUSPECTS: usize = 5000;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Audit {
    ok: bool,
    #[serde(flatten)]
    units: Units,
    /// At most 100.
    problems: Vec<Finding>,
    /// Claims that could not be read, at most 100.
    parked: Vec<Parked>,
}

#[derive(Default)]
struct Suspects {
    orders: Vec<String>,
    buyers: Vec<String>,
}

pub async fn audit(app: &'static App, sale: &str) -> Result<Audit> {
    ledger::session(app, async |db| {
        db.allow_scans();
        let unlocked = sales::find(db, sale).await?;
        let mut problems = compare::items(tallies::recount(db, sale).await?);
        let suspects = find_suspects(db, &unlocked, &mut problems).await?;
        let parked = claims::parked(db, sale, MAX_FINDINGS).await?;

        let change = lock_level(db, sale).await?;
        let ledger_units = sales::units(db, sale).await?;
        let units = judge_gate(&change, ledger_units, &mut problems).await?;
        for ids in suspects.orders.chunks(PAGE as usize) {
            let rows = orders::with_ids(db, sale, &ids.iter().map(String::as_str).collect::<Vec<_>>()).await?;
            problems.extend(compare::orders(app, &change.sale, &rows).await?);
        }
        for buyers in suspects.buyers.chunks(PAGE as usize) {
            let tallies = tallies::of_buyers(db, sale, &buyers.iter().map(String::as_str).collect::<Vec<_>>()).await?;
            problems.extend(compare::buyers(app, &change.sale, &tallies).await?);
        }
        problems.truncate(MAX_FINDINGS);
        Ok(Audit { ok: problems.is_empty(), units: Units::total(units.values()), problems, parked })
    })
    .await
}

async fn find_suspects(db: &Db, sale: &Sale, problems: &mut Vec<Finding>) -> Result<Suspects> {
    let (mut suspects, mut filter) = (Suspects::default(), Filter::default());
    // Rows that come later are left to the counts, or a busy sale's audit would never end.
    while filter.after.unwrap_or(0) < sale.order_count && suspects.orders.len() < MAX_SUSPECTS {
        let rows = orders::list(db, &sale.id, &filter, PAGE).await?;
        let (first, last) = (filter.after.unwrap_or(0), rows.last().map_or(sale.order_count, |last| last.sequence));
        if last - first != rows.len() as i64 {
            let detail = format!("Of the order rows numbered {} to {last}, only {} exist.", first + 1, rows.len());
            problems.push(Kind::RowsMissing.found(detail));
        }
        suspects.orders.extend(compare::orders(db.app, sale, &rows).await?.into_iter().filter_map(|found| found.order));
        filter.after = Some(last);
    }
    let mut after = Some(String::new());
    while let Some(start) = after.filter(|_| suspects.buyers.len() < MAX_SUSPECTS) {
        let mut page = tallies::page(db, &sale.id, &start, PAGE).await?;
        suspects.buyers.extend(compare::buyers(db.app, sale, &page).await?.into_iter().filter_map(|found| found.buyer));
        after = page.pop().map(|last| last.buyer);
    }
    suspects.buyers.dedup();
    Ok(suspects)
}

/// Takes the lock, and copies whatever the gate has yet to hear of. It mends nothing.
async fn lock_level<'a>(db: &'a Db, sale: &str) -> Result<Change<'a>> {
    let (change, gate) = (Change::begin(db, sale).await?, Gate { app: db.app, sale });
    while change.sale.retire_ms.is_some() {
        let condition = gate.inspect(0, None).await?;
        if condition.phase != Phase::Open || !condition.is_trusted || condition.epoch != change.sale.epoch {
            gate.ring().await;
            return Err(Code::Recovering.into());
        }
        if condition.version >= change.sale.version || reconcile::catch_up(&change, &condition).await? == Progress::Done
        {
            break;
        }
    }
    Ok(change)
}

/// Gives the units of each item, with the pending ones that only the gate knows.
async fn judge_gate(
    change: &Change<'_>,
    mut units: HashMap<String, Units>,
    problems: &mut Vec<Finding>,
) -> Result<HashMap<String, Units>> {
    if change.sale.retire_ms.is_none() {
        return Ok(units);
    }
    let status = Gate { app: change.db.app, sale: &change.sale.id }.status(Caller::Operator).await?;
    let claims = pending::in_stream(change, &status).await?;
    if status.orders != change.sale.order_count + claims.len() as i64 {
        problems.extend(pending::strays(change, &status, &claims).await?);
    }
    let mut claimed = HashMap::<&str, i64>::new();
    claims.values().for_each(|claim| *claimed.entry(&claim.sku).or_default() += claim.quantity);
    for sku in status.units.keys() {
        units.entry(sku.clone()).or_default();
    }
    for (sku, units) in &mut units {
        *units = Units::new(units.stock, claimed.get(sku.as_str()).copied().unwrap_or(0), units.held, units.sold);
        if status.units_of(sku) != *units {
            let (gate, records) = (describe(status.units_of(sku)), describe(*units));
            problems
                .push(Kind::GateCount.found(format!("The gate counts {gate}; the records give {records}.")).sku(sku));
        }
    }
    Ok(units)
}

fn describe(Units { stock, pending, held, sold, .. }: Units) -> String {
    format!("{pending} pending, {held} held and {sold} sold of {stock}")
}
