//! Holds what a gate decides by against the ledger: the settings, the prices and the counts.

use std::collections::HashMap;

use domain::stock::Units;
use gate::{Books, Snapshot};
use ledger::sales::Sale;

use super::finding::{Finding, Kind};

/// The gate may be behind the ledger. What has changed since its version is then left out.
pub fn compare(sale: &Sale, units: &HashMap<String, Units>, snapshot: &Snapshot) -> Vec<Finding> {
    let is_a_past = |books: &&Books| books.epoch == sale.epoch && books.version <= sale.version;
    let Some(books) = snapshot.books.as_ref().filter(is_a_past) else { return Vec::new() };
    let mut findings = Vec::new();

    let Units { available, pending, held, .. } = Units::total(snapshot.units.values());
    if books.totals != [available, pending, held] {
        let [its_available, its_pending, its_held] = books.totals;
        findings.push(Kind::GateCount.found(format!(
            "The gate's totals are {its_available} available, {its_pending} pending and {its_held} held; \
             its items give {available}, {pending} and {held}."
        )));
    }
    if snapshot.orders > sale.order_count + snapshot.backlog {
        findings.push(Kind::GateCount.found("The gate has more orders than the ledger and the stream together."));
    }
    if books.version >= sale.edited_version {
        findings.extend(terms(sale, snapshot, books));
    }
    if books.version == sale.version {
        if books.deferred_ms != sale.clock.deferred_ms {
            findings.push(Kind::GateTerms.found("The gate defers holds by another time than the ledger."));
        }
        for (sku, units) in units {
            let Units { stock, held, sold, .. } = snapshot.units_of(sku);
            if (stock, held, sold) != (units.stock, units.held, units.sold) {
                let detail = format!(
                    "The gate counts {held} held and {sold} sold of {stock}; the ledger {} and {} of {}.",
                    units.held, units.sold, units.stock
                );
                findings.push(Kind::GateCount.found(detail).sku(sku));
            }
        }
    }
    findings
}

fn terms(sale: &Sale, snapshot: &Snapshot, books: &Books) -> Vec<Finding> {
    let mut findings = Vec::new();
    for item in &sale.settings.items {
        let detail = match books.prices.get(&item.sku) {
            Some(price) if *price == item.price => continue,
            Some(price) => format!("The gate asks {price} for this item, and its price is {}.", item.price),
            None => "The gate lacks this item, or cannot read it.".into(),
        };
        findings.push(Kind::GateTerms.found(detail).sku(&item.sku));
    }
    if snapshot.settings != sale.settings || !books.has_rules_of(&sale.settings) {
        findings.push(Kind::GateTerms.found("The gate's copy of the settings is not the ledger's."));
    }
    findings
}
