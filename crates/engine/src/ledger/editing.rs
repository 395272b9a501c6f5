//! Creates a sale, or replaces its settings.

use std::collections::{HashMap, HashSet};

use super::{Change, Db, insert, sales, tallies};
use crate::{
    domain::{line::Line, sale::Settings, stock::Units, time::DAY_MS},
    problem::{Code, Problem, Result},
    value::values,
};

/// How long buyers can read their orders after the sale.
const GATE_LIFE_MS: i64 = 30 * DAY_MS;

impl<'a> Change<'a> {
    /// Gives the change and whether the sale is new. `claimed` holds the skus of claims that are still in the gate.
    pub async fn put(db: &'a Db, id: &str, mut settings: Settings, claimed: &HashSet<String>) -> Result<(Self, bool)> {
        let statement = "INSERT INTO stampede_sales (id, settings) VALUES (?, ?) ON DUPLICATE KEY UPDATE id = id";
        db.execute(statement, values![id, serde_json::json!(settings).to_string()]).await?;
        let mut change = Self::begin(db, id).await?;
        let is_new = change.sale.version == 0;
        settings.paused = settings.paused.or(change.sale.settings.paused).or(Some(false));
        if is_new || settings != change.sale.settings {
            change.replace(settings, claimed).await?;
        }
        Ok((change, is_new))
    }

    async fn replace(&mut self, settings: Settings, claimed: &HashSet<String>) -> Result<()> {
        let Self { db, sale, .. } = &*self;
        db.allow_scans();
        let mut dropped = sales::units(db, &sale.id).await?;
        check_stock(&settings, &mut dropped)?;
        for sku in dropped.keys() {
            let row = "SELECT 1 FROM stampede_orders WHERE sale = ? AND sku = ? LIMIT 1";
            if claimed.contains(sku) || db.number(row, values![&sale.id, sku]).await?.is_some() {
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
        insert(db, "stampede_items (sale, sku, stock)", rows, "ON DUPLICATE KEY UPDATE stock = VALUES(stock)").await?;

        self.adjust_line(&settings)?;
        self.sale.retire_ms = Some(settings.ends_at.0.max(self.now_ms) + GATE_LIFE_MS);
        self.sale.settings = settings;
        self.sale.version += 1;
        self.is_edited = true;
        Ok(())
    }

    fn adjust_line(&mut self, settings: &Settings) -> Result<()> {
        let (sale, app) = (&mut self.sale, self.db.app);
        match (&mut sale.line, &settings.line) {
            (None, Some(_)) if sale.order_count > 0 => return Err(conflict("line", "the sale already has orders")),
            (None, Some(_)) => sale.line = Some(Line::new(app.random_hex() + &app.random_hex())),
            (Some(line), None) if line.entrants > 0 => {
                return Err(conflict("line", "buyers have joined it, so it must stay"));
            }
            (Some(line), Some(_)) if settings.paused == Some(true) => {
                line.paused_since_ms = line.paused_since_ms.or(Some(self.now_ms))
            }
            (Some(_), Some(_)) => {}
            (_, None) => (sale.line, sale.line_due_ms) = (None, None),
        }
        Ok(())
    }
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
