//! Accounts for the orders that only the gate has. The caller holds the lock, so none is committed meanwhile.

use std::collections::{HashMap, HashSet};

use super::{
    MAX_FINDINGS, PAGE,
    finding::{Finding, Kind},
};
use crate::{
    domain::order::{self, Order},
    gate::{Caller, Entry, Gate, Queued, Status},
    ledger::{Change, orders},
    problem::Result,
};

/// The claims that were waiting when `status` was taken, by id.
pub async fn in_stream(change: &Change<'_>, status: &Status) -> Result<HashMap<String, Order>> {
    let (gate, mut claims, mut last) = (Gate { app: change.db.app, sale: &change.sale.id }, HashMap::new(), None);
    let Some(newest) = status.newest_entry.as_deref().map(Entry::position).transpose()? else { return Ok(claims) };
    loop {
        let mut entries = gate.inspect(PAGE as usize, last.as_ref()).await?.entries;
        entries.retain(|entry| Entry::position(&entry.id).is_ok_and(|position| position <= newest));
        let ids: Vec<String> = entries
            .iter()
            .filter_map(|entry| if let Ok(Queued::Claim(claim)) = entry.read() { Some(claim.id) } else { None })
            .collect();
        let records = gate.orders(Caller::Operator, &ids).await?.into_iter().flatten();
        claims.extend(
            records.filter(|order| order.status == order::Status::Pending).map(|order| (order.id.clone(), order)),
        );
        last = entries.pop();
        if last.is_none() {
            return Ok(claims);
        }
        // MySQL ends a session that stays silent.
        change.db.now_ms().await?;
    }
}

pub async fn strays(change: &Change<'_>, status: &Status, claims: &HashMap<String, Order>) -> Result<Vec<Finding>> {
    let (gate, mut findings, mut cursor) =
        (Gate { app: change.db.app, sale: &change.sale.id }, Vec::new(), "0".to_owned());
    while findings.len() < MAX_FINDINGS {
        let (next, mut copies) = gate.scan_orders(&cursor).await?;
        copies.retain(|copy| copy.created_ms < status.now_ms && !claims.contains_key(&copy.id));
        let ids: Vec<&str> = copies.iter().map(|copy| copy.id.as_str()).collect();
        let rows: HashSet<_> =
            orders::with_ids(change.db, gate.sale, &ids).await?.into_iter().map(|row| row.id).collect();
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
