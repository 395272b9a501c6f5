//! The rows of sales and their items.

use std::collections::HashMap;

use domain::{
    hold_clock::HoldClock,
    line::Line,
    problem::{Code, Result},
    sale::Settings,
    stock::Units,
};
use host::{value::Fields, values};

use crate::{
    session::{NOW_MS, Session},
    sql,
};

const COLUMNS: &str = "id, settings, version, edited_version, priced_version, epoch, contested_ms, order_count, \
                       next_expiry_ms, (SELECT attended_ms FROM stampede_attendance WHERE sale = stampede_sales.id), deferred_ms, \
                       recovered_ms, line, line_due_ms, retire_ms";

pub struct Sale {
    pub id: String,
    pub settings: Settings,
    pub version: i64,
    /// A gate at this version or a later one has the present settings.
    pub edited_version: i64,
    /// And at this one, the present prices.
    pub priced_version: i64,
    pub epoch: i64,
    /// Since when another Redis has asked for the gate, with no word from the one that has it.
    pub contested_ms: Option<i64>,
    pub order_count: i64,
    /// No hold ends before this. `None` if none is live.
    pub next_expiry_ms: Option<i64>,
    pub clock: HoldClock,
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
    pub is_contested: bool,
    pub has_holds: bool,
    /// How long until a hold ends, the line may move or the gate retires.
    pub timed_work_in_ms: i64,
}

impl Sale {
    /// Payments were last known to be taken `unseen_ms` ago.
    pub fn has_holds_due(&self, now_ms: i64, unseen_ms: i64) -> bool {
        self.next_expiry_ms.is_some_and(|expiry_ms| expiry_ms <= self.clock.expiry_ms(now_ms, unseen_ms))
    }

    /// By how much the live holds have yet to be deferred.
    pub fn outage_ms(&self, now_ms: i64, failing_for_ms: Option<i64>) -> i64 {
        self.next_expiry_ms.map_or(0, |_| self.clock.outage_ms(now_ms, failing_for_ms))
    }

    pub fn has_turns_due(&self, now_ms: i64) -> bool {
        self.line_due_ms.is_some_and(|due_ms| due_ms <= now_ms)
    }
}

fn read(row: &mut Fields) -> anyhow::Result<Sale> {
    Ok(Sale {
        id: row.read()?,
        settings: row.json()?,
        version: row.read()?,
        edited_version: row.read()?,
        priced_version: row.read()?,
        epoch: row.read()?,
        contested_ms: row.read()?,
        order_count: row.read()?,
        next_expiry_ms: row.read()?,
        clock: HoldClock { attended_ms: row.read()?, deferred_ms: row.read()?, recovered_ms: row.read()? },
        line: row.read::<Option<String>>()?.map(|line| serde_json::from_str(&line)).transpose()?,
        line_due_ms: row.read()?,
        retire_ms: row.read()?,
    })
}

pub async fn find(db: &Session, id: &str) -> Result<Sale> {
    let found = db.query(&format!("SELECT {COLUMNS} FROM stampede_sales WHERE id = ?"), values![id], read).await?;
    found.into_iter().next().ok_or(Code::SaleNotFound.into())
}

/// A new sale is at version 0 until its first edit is applied.
pub(crate) async fn insert_if_new(db: &Session, id: &str, settings: &Settings) -> Result<()> {
    let statement = "INSERT INTO stampede_sales (id, settings) VALUES (?, ?) ON DUPLICATE KEY UPDATE id = id";
    db.execute(statement, values![id, serde_json::json!(settings).to_string()]).await
}

/// With the time at which the lock was won.
pub(crate) async fn lock(db: &Session, id: &str) -> Result<(Sale, i64)> {
    let statement = format!("SELECT {COLUMNS}, {NOW_MS} FROM stampede_sales WHERE id = ? FOR UPDATE");
    let found = db.query(&statement, values![id], |row| Ok((read(row)?, row.read()?))).await?;
    found.into_iter().next().ok_or(Code::SaleNotFound.into())
}

pub async fn list(db: &Session, after: &str, limit: i64) -> Result<Vec<Sale>> {
    let statement = format!("SELECT {COLUMNS} FROM stampede_sales WHERE id > ? ORDER BY id LIMIT {limit}");
    db.query(&statement, values![after], read).await
}

pub async fn summaries(db: &Session) -> Result<Vec<Summary>> {
    let statement = format!(
        "SELECT id, is_listed, version, epoch, contested_ms, next_expiry_ms, \
         LEAST(COALESCE(next_expiry_ms, retire_ms), COALESCE(line_due_ms, next_expiry_ms, retire_ms)) - {NOW_MS} \
         FROM stampede_sales WHERE retire_ms IS NOT NULL"
    );
    let read = |row: &mut Fields| {
        let (id, is_listed, version, epoch) = (row.read()?, row.read()?, row.read()?, row.read()?);
        let (is_contested, has_holds) = (row.read::<Option<i64>>()?.is_some(), row.read::<Option<i64>>()?.is_some());
        Ok(Summary { id, is_listed, version, epoch, is_contested, has_holds, timed_work_in_ms: row.read()? })
    };
    db.query(&statement, values![], read).await
}

pub async fn units(db: &Session, sale: &str) -> Result<HashMap<String, Units>> {
    Ok(units_by_sale(db, &[sale]).await?.remove(sale).unwrap_or_default())
}

pub async fn units_by_sale(db: &Session, sales: &[&str]) -> Result<HashMap<String, HashMap<String, Units>>> {
    let mut by_sale = HashMap::<_, HashMap<_, _>>::new();
    let read = |row: &mut Fields| {
        let items = by_sale.entry(row.read()?).or_default();
        items.insert(row.read()?, Units::new(row.read()?, 0, row.read()?, row.read()?));
        Ok(())
    };
    let (marks, sales) = sql::list(sales.iter().copied());
    db.query(&format!("SELECT sale, sku, stock, held, sold FROM stampede_items WHERE sale IN {marks}"), sales, read)
        .await?;
    Ok(by_sale)
}
