//! Holds both stores against each other and against the order rows.
//!
//! Long scans run with no lock and yield only suspects. Verdicts are given under the sale's lock, with the gate level
//! with the ledger, so a sale in full swing raises no false alarm.

pub(crate) mod books;
pub(crate) mod compare;
pub(crate) mod finding;
mod pending;

use std::collections::HashMap;

use domain::{
    problem::{Code, Result},
    stock::Units,
};
use gate::{Caller, Phase};
use ledger::{
    LockedSale, Session,
    orders::{self, Filter},
    parked::{self, Parked},
    sales::{self, Sale},
    tallies,
};
use schemars::JsonSchema;
use serde::Serialize;

use self::{
    compare::PAGE,
    finding::{Finding, Kind, MAX_FINDINGS},
};
use crate::{
    engine::Engine,
    reconcile::{self, Progress},
};

const MAX_SUSPECTS: usize = 5000;

#[derive(Serialize, JsonSchema)]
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

pub async fn audit(engine: &Engine, sale: &str) -> Result<Audit> {
    engine
        .ledger
        .session(async |db| {
            db.allow_scans();
            let unlocked = sales::find(db, sale).await?;
            let mut problems = compare::items(tallies::recount(db, sale).await?);
            let suspects = find_suspects(engine, db, &unlocked, &mut problems).await?;
            let parked = parked::list(db, sale, MAX_FINDINGS).await?;

            let locked = lock_level(engine, db, sale).await?;
            let ledger_units = sales::units(db, sale).await?;
            let units = judge_gate(engine, &locked, ledger_units, &mut problems).await?;
            for ids in suspects.orders.chunks(PAGE as usize) {
                let rows =
                    orders::with_ids(db, &locked.sale, &ids.iter().map(String::as_str).collect::<Vec<_>>()).await?;
                problems.extend(compare::orders(engine, &locked.sale, &rows).await?);
            }
            for buyers in suspects.buyers.chunks(PAGE as usize) {
                let tallies =
                    tallies::of_buyers(db, sale, &buyers.iter().map(String::as_str).collect::<Vec<_>>()).await?;
                problems.extend(compare::buyers(engine, &locked.sale, &tallies).await?);
            }
            problems.truncate(MAX_FINDINGS);
            Ok(Audit { ok: problems.is_empty(), units: Units::total(units.values()), problems, parked })
        })
        .await
}

async fn find_suspects(engine: &Engine, db: &Session, sale: &Sale, problems: &mut Vec<Finding>) -> Result<Suspects> {
    let (mut suspects, mut filter) = (Suspects::default(), Filter::default());
    // Rows that come later are left to the counts, or a busy sale's audit would never end.
    while filter.after.unwrap_or(0) < sale.order_count && suspects.orders.len() < MAX_SUSPECTS {
        let rows = orders::list(db, sale, &filter, PAGE).await?;
        let (first, last) = (filter.after.unwrap_or(0), rows.last().map_or(sale.order_count, |last| last.sequence));
        if last - first != rows.len() as i64 {
            let detail = format!("Of the order rows numbered {} to {last}, only {} exist.", first + 1, rows.len());
            problems.push(Kind::RowsMissing.found(detail));
        }
        suspects.orders.extend(compare::orders(engine, sale, &rows).await?.into_iter().filter_map(|found| found.order));
        filter.after = Some(last);
    }
    let mut after = Some(String::new());
    while let Some(start) = after.filter(|_| suspects.buyers.len() < MAX_SUSPECTS) {
        let mut page = tallies::page(db, &sale.id, &start, PAGE).await?;
        suspects.buyers.extend(compare::buyers(engine, sale, &page).await?.into_iter().filter_map(|found| found.buyer));
        after = page.pop().map(|last| last.buyer);
    }
    suspects.buyers.dedup();
    Ok(suspects)
}

/// Takes the lock, and copies whatever the gate has yet to hear of. It mends nothing.
async fn lock_level<'a>(engine: &Engine, db: &'a Session, sale: &str) -> Result<LockedSale<'a>> {
    let (locked, gate) = (LockedSale::lock(db, sale).await?, engine.gates.of(sale));
    while locked.sale.retire_ms.is_some() {
        let inspection = gate.inspect(0, None).await?;
        if inspection.phase != Phase::Open || !inspection.is_trusted || inspection.epoch != locked.sale.epoch {
            gate.ring().await;
            return Err(Code::Recovering.into());
        }
        if inspection.version >= locked.sale.version
            || reconcile::catch_up(engine, &locked, &inspection).await? == Progress::Done
        {
            break;
        }
    }
    Ok(locked)
}

/// Gives the units of each item, with the pending ones that only the gate knows.
async fn judge_gate(
    engine: &Engine,
    locked: &LockedSale<'_>,
    mut units: HashMap<String, Units>,
    problems: &mut Vec<Finding>,
) -> Result<HashMap<String, Units>> {
    if locked.sale.retire_ms.is_none() {
        return Ok(units);
    }
    let snapshot = engine.gates.of(&locked.sale.id).snapshot(Caller::Operator).await?;
    problems.extend(books::compare(&locked.sale, &units, &snapshot));
    let claims = pending::in_stream(engine, locked, &snapshot).await?;
    if snapshot.orders != locked.sale.order_count + claims.len() as i64 {
        problems.extend(pending::strays(engine, locked, &snapshot, &claims).await?);
    }
    let mut claimed = HashMap::<&str, i64>::new();
    claims.values().for_each(|claim| *claimed.entry(&claim.sku).or_default() += claim.quantity);
    for sku in snapshot.units.keys() {
        units.entry(sku.clone()).or_default();
    }
    for (sku, units) in &mut units {
        *units = Units::new(units.stock, claimed.get(sku.as_str()).copied().unwrap_or(0), units.held, units.sold);
        let pending = snapshot.units_of(sku).pending;
        if pending != units.pending {
            let detail = format!("The gate counts {pending} pending; its claims give {}.", units.pending);
            problems.push(Kind::GateCount.found(detail).sku(sku));
        }
    }
    Ok(units)
}
