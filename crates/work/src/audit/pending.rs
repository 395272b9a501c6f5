//! Accounts for the orders that only the gate has. The caller holds the lock, so none is committed meanwhile.

use std::collections::{HashMap, HashSet};

use domain::{
    order::{Order, Status},
    problem::Result,
    queued::Queued,
};
use gate::{Caller, Snapshot};
use ledger::{LockedSale, orders};

use super::{
    compare::PAGE,
    finding::{Finding, Kind, MAX_FINDINGS},
};
use crate::engine::Engine;

/// The claims that were waiting when `snapshot` was taken, by id.
pub async fn in_stream(
    engine: &Engine,
    locked: &LockedSale<'_>,
    snapshot: &Snapshot,
) -> Result<HashMap<String, Order>> {
    let (gate, mut claims, mut last) = (engine.gates.of(&locked.sale.id), HashMap::new(), None);
    let Some(newest) = snapshot.newest_message else { return Ok(claims) };
    loop {
        let mut messages = gate.inspect(PAGE as usize, last).await?.messages;
        messages.retain(|message| message.id <= newest);
        let ids: Vec<&str> = messages
            .iter()
            .filter_map(|message| if let Queued::Claim(claim) = &message.queued { Some(&*claim.id) } else { None })
            .collect();
        let records = gate.orders(Caller::Operator, &ids).await?.into_iter().flatten();
        claims.extend(records.filter(|order| order.status == Status::Pending).map(|order| (order.id.clone(), order)));
        last = messages.last().map(|message| message.id);
        if last.is_none() {
            return Ok(claims);
        }
        // MySQL ends a session that stays silent.
        locked.db.now_ms().await?;
    }
}

pub async fn strays(
    engine: &Engine,
    locked: &LockedSale<'_>,
    snapshot: &Snapshot,
    claims: &HashMap<String, Order>,
) -> Result<Vec<Finding>> {
    let (gate, mut findings, mut cursor) = (engine.gates.of(&locked.sale.id), Vec::new(), "0".to_owned());
    while findings.len() < MAX_FINDINGS {
        let (next, mut copies) = gate.scan_orders(&cursor).await?;
        copies.retain(|copy| copy.created_ms < snapshot.now_ms && !claims.contains_key(&copy.id));
        let ids: Vec<&str> = copies.iter().map(|copy| copy.id.as_str()).collect();
        let rows: HashSet<_> =
            orders::with_ids(locked.db, &locked.sale, &ids).await?.into_iter().map(|row| row.id).collect();
        for stray in copies.iter().filter(|copy| !rows.contains(&copy.id)) {
            let detail = "The gate has this order, but the ledger has no row and the stream no claim for it.";
            findings.push(Kind::StrayOrder.found(detail).order(&stray.id).buyer(&stray.buyer));
        }
        if next == "0" {
            break;
        }
        cursor = next;
    }
    Ok(findings)
}
