//! Turns claims into order rows.

use std::collections::{HashMap, HashSet};

use domain::{
    order::{Order, Reason, Standing},
    problem::Result,
};

use crate::{change::Change, entrants, guard, orders};

/// A claim that is already recorded is passed over, and one that does not fit is recorded as rejected.
pub async fn record(change: &mut Change<'_>, claims: Vec<Order>) -> Result<()> {
    if claims.is_empty() {
        return Ok(());
    }
    let (mut guard, has_counted) = guard::read(change, &Vec::from_iter(&claims)).await?;
    // An id is derived from its buyer, so a newcomer's claim cannot be recorded yet.
    let doubtful = claims.iter().filter(|claim| !has_counted || guard.kept.contains_key(&claim.buyer));
    let ids: Vec<&str> = doubtful.map(|claim| claim.id.as_str()).collect();
    let recorded = orders::with_ids(change.db, &change.sale, &ids).await?;
    let mut seen: HashSet<String> = recorded.into_iter().map(|order| order.id).collect();
    if change.sale.line.is_some() {
        entrants::end_turns(change.db, &change.sale.id, claims.iter().map(|claim| &claim.buyer)).await?;
    }
    let prices = change.sale.settings.prices();
    for mut claim in claims.into_iter().filter(|claim| seen.insert(claim.id.clone())) {
        match check_price(change, &prices, &claim).and_then(|()| guard.admit(&claim)) {
            Ok(()) => claim.confirm(&change.sale.settings, change.now_ms),
            Err(reason) => claim.reject(reason),
        }
        change.note(Standing::Pending, &mut claim);
    }
    Ok(())
}

/// A claim from before the last change of a price keeps the one that its buyer was given, though not another currency.
fn check_price(Change { sale, .. }: &Change<'_>, prices: &HashMap<String, i64>, claim: &Order) -> Result<(), Reason> {
    let has_its_price = claim.priced_at_version < sale.priced_version
        || prices.get(&claim.sku).is_none_or(|price| *price == claim.price);
    // Release 0.1.0 did not say when it priced a claim.
    let is_right = claim.priced_at_version == 0 || (has_its_price && claim.currency == sale.settings.currency);
    is_right.ok_or(Reason::PriceChanged)
}
