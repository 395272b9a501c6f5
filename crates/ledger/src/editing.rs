//! Gives a sale its settings.

use std::collections::{HashMap, HashSet};

use domain::{
    line::Line,
    money,
    problem::{Code, Problem, Result},
    sale::Settings,
    stock::Units,
    time::DAY_MS,
};
use host::values;

use crate::{change::Change, sales, sql, tallies};

/// How long buyers can read their orders after the sale.
const GATE_LIFE_MS: i64 = 30 * DAY_MS;

pub struct Edit {
    pub settings: Settings,
    /// The skus of claims that are still in the gate. Its failure stops only an edit that needs to know them.
    pub claimed: Result<HashSet<String>>,
}

pub async fn edit(change: &mut Change<'_>, Edit { mut settings, claimed }: Edit) -> Result<()> {
    settings.paused = settings.paused.or(change.sale.settings.paused).or(Some(false));
    if change.sale.version > 0 && settings == change.sale.settings {
        return Ok(());
    }
    let Change { db, sale, .. } = &*change;
    // A code that a sale already has stays valid for it.
    if sale.version == 0 || settings.currency != sale.settings.currency {
        money::check_currency(&settings.currency)?;
        if sale.order_count > 0 || (sale.version > 0 && !claimed.clone()?.is_empty()) {
            return Err(conflict("currency", &format!("the sale already has orders in {}", sale.settings.currency)));
        }
    }
    db.allow_scans();
    let mut dropped = sales::units(db, &sale.id).await?;
    check_stock(&settings, &mut dropped)?;
    for sku in dropped.keys() {
        let row = "SELECT 1 FROM stampede_orders WHERE sale = ? AND sku = ? LIMIT 1";
        if claimed.as_ref().map_err(Clone::clone)?.contains(sku)
            || db.number(row, values![&sale.id, sku]).await?.is_some()
        {
            return Err(conflict("items", &format!("the item {sku} has orders, so it cannot be dropped")));
        }
        db.execute("DELETE FROM stampede_items WHERE sale = ? AND sku = ?", values![&sale.id, sku]).await?;
    }
    if settings.per_buyer_limit < sale.settings.per_buyer_limit {
        let most = tallies::most_kept(db, &sale.id).await?;
        if most > settings.per_buyer_limit {
            return Err(conflict("per_buyer_limit", &format!("a buyer already has {most} units")));
        }
    }
    let rows = settings.items.iter().map(|item| values![&sale.id, &item.sku, item.stock]).collect();
    sql::insert(db, "stampede_items (sale, sku, stock)", rows, "ON DUPLICATE KEY UPDATE stock = VALUES(stock)").await?;

    adjust_line(change, &settings)?;
    change.sale.retire_ms = Some(settings.ends_at.0.max(change.now_ms) + GATE_LIFE_MS);
    change.sale.version += 1;
    if settings.prices() != change.sale.settings.prices() {
        change.sale.priced_version = change.sale.version;
    }
    change.sale.settings = settings;
    change.sale.edited_version = change.sale.version;
    change.is_edited = true;
    Ok(())
}

fn adjust_line(change: &mut Change<'_>, settings: &Settings) -> Result<()> {
    let (sale, host) = (&mut change.sale, change.db.host);
    match (&mut sale.line, &settings.line) {
        (None, Some(_)) if sale.order_count > 0 => return Err(conflict("line", "the sale already has orders")),
        (None, Some(_)) => sale.line = Some(Line::new(host.random_hex() + &host.random_hex())),
        (Some(line), None) if line.entrants > 0 => {
            return Err(conflict("line", "buyers have joined it, so it must stay"));
        }
        (Some(line), Some(_)) if settings.paused == Some(true) => {
            line.paused_since_ms = line.paused_since_ms.or(Some(change.now_ms))
        }
        (Some(_), Some(_)) => {}
        (_, None) => (sale.line, sale.line_due_ms) = (None, None),
    }
    Ok(())
}

/// Takes the items that stay on offer out of `units`.
fn check_stock(settings: &Settings, units: &mut HashMap<String, Units>) -> Result<()> {
    for (index, item) in settings.items.iter().enumerate() {
        let gone = units.remove(&item.sku).map_or(0, |units| units.held + units.sold);
        if item.stock < gone {
            return Err(conflict(&format!("items[{index}].stock"), &format!("{gone} units are already held or sold")));
        }
    }
    Ok(())
}

fn conflict(field: &str, cause: &str) -> Problem {
    Code::Conflict.because(format!("{field}: {cause}.")).at(field)
}
