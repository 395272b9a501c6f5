//! Turns claims into order rows.

use std::collections::{HashMap, HashSet};

use domain::{
    guard::Guard,
    order::{Order, Standing},
    problem::Result,
    stock::Units,
};

use crate::{change::Change, entrants, orders, sales, tallies};

/// A claim that is already recorded is passed over, and one that does not fit is recorded as rejected.
pub async fn record(change: &mut Change<'_>, claims: Vec<Order>) -> Result<()> {
    if claims.is_empty() {
        return Ok(());
    }
    let (mut guard, newcomers) = guard(change, &claims).await?;
    // An id is derived from its buyer, so a newcomer's claim cannot be recorded yet.
    let doubtful = claims.iter().filter(|claim| !newcomers.contains(claim.buyer.as_str()));
    let ids: Vec<&str> = doubtful.map(|claim| claim.id.as_str()).collect();
    let recorded = orders::with_ids(change.db, &change.sale.id, &ids).await?;
    let mut seen: HashSet<String> = recorded.into_iter().map(|order| order.id).collect();
    if change.sale.line.is_some() {
        entrants::end_turns(change.db, &change.sale.id, claims.iter().map(|claim| &claim.buyer)).await?;
    }
    for mut claim in claims.into_iter().filter(|claim| seen.insert(claim.id.clone())) {
        match guard.admit(&claim) {
            Ok(()) => claim.confirm(&change.sale.settings, change.now_ms),
            Err(reason) => claim.reject(reason),
        }
        change.note(Standing::Pending, &mut claim);
    }
    Ok(())
}

/// Also gives the buyers who were found to have no order at all.
async fn guard<'a>(change: &Change<'_>, claims: &'a [Order]) -> Result<(Guard, HashSet<&'a str>)> {
    let units = sales::units(change.db, &change.sale.id).await?;
    let per_buyer_limit = change.sale.settings.per_buyer_limit;
    let Units { held, sold, .. } = Units::total(units.values());
    // A limit that all buyers together cannot reach needs no counting, however many orders one of them has.
    let (mut kept, mut newcomers) = (HashMap::new(), HashSet::new());
    if held + sold + claims.iter().map(|claim| claim.quantity).sum::<i64>() > per_buyer_limit {
        let buyers: Vec<&str> = claims.iter().map(|claim| claim.buyer.as_str()).collect();
        let tallies = tallies::of_buyers(change.db, &change.sale.id, &buyers).await?;
        kept.extend(tallies.into_iter().map(|tally| (tally.buyer, tally.kept)));
        newcomers.extend(buyers.into_iter().filter(|buyer| !kept.contains_key(*buyer)));
    }
    let free = units.into_iter().map(|(sku, units)| (sku, units.available)).collect();
    Ok((Guard { free, kept, per_buyer_limit }, newcomers))
}
