//! Reads what the ledger's guard needs.

use domain::{guard::Guard, order::Order, problem::Result, stock::Units};

use crate::{change::Change, sales, tallies};

/// For orders that may be about to take units, before this transaction has moved any.
///
/// Also gives whether it counted their buyers' units. One who is then not in `kept` has no order at all.
pub async fn read(change: &Change<'_>, orders: &[&Order]) -> Result<(Guard, bool)> {
    let units = sales::units(change.db, &change.sale.id).await?;
    let (Units { held, sold, .. }, per_buyer_limit) =
        (Units::total(units.values()), change.sale.settings.per_buyer_limit);
    let free = units.into_iter().map(|(sku, units)| (sku, units.available)).collect();
    let mut guard = Guard { free, kept: [].into(), per_buyer_limit };
    // A limit that all buyers together cannot reach needs no counting, however many orders one of them has.
    let counts_buyers = held + sold + orders.iter().map(|order| order.quantity).sum::<i64>() > per_buyer_limit;
    if counts_buyers {
        let buyers: Vec<&str> = orders.iter().map(|order| order.buyer.as_str()).collect();
        let tallies = tallies::of_buyers(change.db, &change.sale.id, &buyers).await?;
        guard.kept.extend(tallies.into_iter().map(|tally| (tally.buyer, tally.kept)));
    }
    Ok((guard, counts_buyers))
}
