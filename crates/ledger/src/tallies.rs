//! Sums over order rows.

use domain::problem::Result;
use host::{
    value::{Fields, Value},
    values,
};

use crate::{session::Session, sql};

const KEPT: &str = "CAST(SUM(IF(status IN ('confirmed', 'paid'), quantity, 0)) AS SIGNED)";
const LAPSED: &str = "COUNT(IF((status = 'expired' AND reason IS NULL) OR reason = 'cancelled_by_buyer', 1, NULL))";

pub struct Tally {
    pub buyer: String,
    /// Units held or sold.
    pub kept: i64,
    /// Holds left unpaid.
    pub lapsed: i64,
}

/// An item's units held and sold, as its own row counts them and as its orders add up.
pub struct Recount {
    pub sku: String,
    pub stock: i64,
    pub counted: (i64, i64),
    pub summed: (i64, i64),
}

pub async fn of_buyers(db: &Session, sale: &str, buyers: &[&str]) -> Result<Vec<Tally>> {
    let (marks, buyers) = sql::list(buyers.iter().copied());
    select(db, &format!("buyer IN {marks} GROUP BY buyer"), [values![sale], buyers].concat()).await
}

pub async fn page(db: &Session, sale: &str, after: &str, limit: i64) -> Result<Vec<Tally>> {
    select(db, &format!("buyer > ? GROUP BY buyer ORDER BY buyer LIMIT {limit}"), values![sale, after]).await
}

pub async fn most_kept(db: &Session, sale: &str) -> Result<i64> {
    let statement = format!(
        "SELECT MAX(kept) FROM (SELECT {KEPT} AS kept FROM stampede_orders WHERE sale = ? GROUP BY buyer) AS buyers"
    );
    Ok(db.number(&statement, values![sale]).await?.unwrap_or(0))
}

/// One statement sees one moment, so this needs no lock.
pub async fn recount(db: &Session, sale: &str) -> Result<Vec<Recount>> {
    let statement = "SELECT sku, CAST(SUM(stock) AS SIGNED), CAST(SUM(held) AS SIGNED), CAST(SUM(sold) AS SIGNED), \
                       CAST(SUM(held_rows) AS SIGNED), CAST(SUM(sold_rows) AS SIGNED) \
                     FROM (SELECT sku, stock, held, sold, 0 AS held_rows, 0 AS sold_rows FROM stampede_items WHERE sale = ? \
                       UNION ALL SELECT sku, 0, 0, 0, \
                         SUM(IF(status = 'confirmed' AND pay_by_ms IS NOT NULL, quantity, 0)), \
                         SUM(IF(status = 'paid' OR (status = 'confirmed' AND pay_by_ms IS NULL), quantity, 0)) \
                       FROM stampede_orders FORCE INDEX (PRIMARY) WHERE sale = ? GROUP BY sku) AS both_counts \
                     GROUP BY sku";
    let read = |row: &mut Fields| {
        let (sku, stock) = (row.read()?, row.read()?);
        Ok(Recount { sku, stock, counted: (row.read()?, row.read()?), summed: (row.read()?, row.read()?) })
    };
    db.query(statement, values![sale, sale], read).await
}

async fn select(db: &Session, condition: &str, parameters: Vec<Value>) -> Result<Vec<Tally>> {
    let statement = format!(
        "SELECT buyer, {KEPT}, {LAPSED} FROM stampede_orders FORCE INDEX (by_buyer) WHERE sale = ? AND {condition}"
    );
    db.query(&statement, parameters, |row| Ok(Tally { buyer: row.read()?, kept: row.read()?, lapsed: row.read()? }))
        .await
}
