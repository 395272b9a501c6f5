//! Reads sales and their items.

use std::collections::HashMap;

use super::{Db, NOW_MS};
use crate::{
    domain::{line::Line, sale::Settings, stock::Units},
    problem::{Code, Result},
    value::{Fields, values},
};

const COLUMNS: &str = "id, settings, version, epoch, order_count, next_expiry_ms, line, line_due_ms, retire_ms";

pub struct Sale {
    pub id: String,
    pub settings: Settings,
    pub version: i64,
    pub epoch: i64,
    pub order_count: i64,
    pub next_expiry_ms: Option<i64>,
    pub line: Option<Line>,
    pub line_due_ms: Option<i64>,
    /// `None` once the gate has been retired.
    pub retire_ms: Option<i64>,
}

/// What the drain's sweep needs to know of a sale that has a gate.
pub struct Summary {
    pub id: String,
    pub is_listed: bool,
    pub version: i64,
    pub epoch: i64,
    /// How long until a hold ends, the line may move or the gate retires.
    pub chore_in_ms: i64,
}

fn read(row: &mut Fields) -> anyhow::Result<Sale> {
    Ok(Sale {
        id: row.read()?,
        settings: row.json()?,
        version: row.read()?,
        epoch: row.read()?,
        order_count: row.read()?,
        next_expiry_ms: row.read()?,
        line: row.read::<Option<String>>()?.map(|line| serde_json::from_str(&line)).transpose()?,
        line_due_ms: row.read()?,
        retire_ms: row.read()?,
    })
}

pub async fn find(db: &Db, id: &str) -> Result<Sale> {
    let found = db.query(&format!("SELECT {COLUMNS} FROM stampede_sales WHERE id = ?"), values![id], read).await?;
    found.into_iter().next().ok_or(Code::SaleNotFound.into())
}

/// With the time at which the lock was won.
pub(super) async fn lock(db: &Db, id: &str) -> Result<(Sale, i64)> {
    let statement = format!("SELECT {COLUMNS}, {NOW_MS} FROM stampede_sales WHERE id = ? FOR UPDATE");
    let found = db.query(&statement, values![id], |row| Ok((read(row)?, row.read()?))).await?;
    found.into_iter().next().ok_or(Code::SaleNotFound.into())
}

pub async fn list(db: &Db, after: &str, limit: i64) -> Result<Vec<Sale>> {
    let statement = format!("SELECT {COLUMNS} FROM stampede_sales WHERE id > ? ORDER BY id LIMIT {limit}");
    db.query(&statement, values![after], read).await
}

pub async fn summaries(db: &Db) -> Result<Vec<Summary>> {
    let statement = format!(
        "SELECT id, is_listed, version, epoch, \
         LEAST(COALESCE(next_expiry_ms, retire_ms), COALESCE(line_due_ms, next_expiry_ms, retire_ms)) - {NOW_MS} \
         FROM stampede_sales WHERE retire_ms IS NOT NULL"
    );
    let read = |row: &mut Fields| {
        let (id, is_listed, version, epoch) = (row.read()?, row.read()?, row.read()?, row.read()?);
        Ok(Summary { id, is_listed, version, epoch, chore_in_ms: row.read()? })
    };
    db.query(&statement, values![], read).await
}

pub async fn units(db: &Db, sale: &str) -> Result<HashMap<String, Units>> {
    Ok(units_by_sale(db, &[sale]).await?.remove(sale).unwrap_or_default())
}

pub async fn units_by_sale(db: &Db, sales: &[&str]) -> Result<HashMap<String, HashMap<String, Units>>> {
    let mut by_sale = HashMap::<_, HashMap<_, _>>::new();
    let read = |row: &mut Fields| {
        let items = by_sale.entry(row.read()?).or_default();
        items.insert(row.read()?, Units::new(row.read()?, 0, row.read()?, row.read()?));
        Ok(())
    };
    let (marks, sales) = super::list(sales.iter().copied());
    db.query(&format!("SELECT sale, sku, stock, held, sold FROM stampede_items WHERE sale IN {marks}"), sales, read)
        .await?;
    Ok(by_sale)
}
