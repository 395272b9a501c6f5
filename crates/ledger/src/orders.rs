//! Reads and writes order rows.
//!
//! A row holds the end of its hold less the sale's outages so far, so that an outage rewrites no row.
//!
//! Each query names its index: a table that fills in seconds outruns the statistics that MySQL would choose by.

use domain::{
    order::{Order, Status},
    problem::Result,
};
use host::{
    value::{Fields, Value},
    values,
};

use crate::{sales::Sale, session::Session, sql};

const COLUMNS: &str = "sequence, id, buyer, sku, quantity, price, currency, created_ms, pay_by_ms, \
                       status, version, hold_ends_ms, paid_ms, payment_id, reason";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sort {
    #[default]
    Oldest,
    Newest,
    Version,
}

#[derive(Clone, Default)]
pub struct Filter {
    pub status: Option<Status>,
    pub buyer: Option<String>,
    pub sort: Sort,
    /// A sequence, or a version when that is the sort.
    pub after: Option<i64>,
}

impl Filter {
    pub fn cursor(&self, order: &Order) -> i64 {
        if self.sort == Sort::Version { order.version } else { order.sequence }
    }
}

pub async fn list(db: &Session, sale: &Sale, filter: &Filter, limit: i64) -> Result<Vec<Order>> {
    let (index, range, start) = match filter.sort {
        Sort::Oldest => ("PRIMARY", "sequence > ? ORDER BY sequence", 0),
        Sort::Newest => ("PRIMARY", "sequence < ? ORDER BY sequence DESC", i64::MAX),
        Sort::Version => ("by_version", "version > ? ORDER BY version", 0),
    };
    let (mut conditions, mut parameters) = (String::new(), values![]);
    for (column, wanted) in [("status", filter.status.map(Into::into)), ("buyer", filter.buyer.as_deref())] {
        if let Some(wanted) = wanted {
            conditions += &format!("{column} = ? AND ");
            parameters.push(wanted.into());
        }
    }
    parameters.push(filter.after.unwrap_or(start).into());
    let index = if filter.buyer.is_some() { "by_buyer" } else { index };
    let mut orders = select(db, sale, index, &format!("{conditions}{range} LIMIT {limit}"), parameters).await?;
    orders.sort_by_key(|order| if filter.sort == Sort::Newest { -order.sequence } else { filter.cursor(order) });
    Ok(orders)
}

pub async fn with_ids(db: &Session, sale: &Sale, ids: &[&str]) -> Result<Vec<Order>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let (marks, ids) = sql::list(ids.iter().copied());
    select(db, sale, "by_id", &format!("id IN {marks}"), ids).await
}

pub(crate) async fn ending_between(
    db: &Session,
    sale: &Sale,
    from_ms: i64,
    to_ms: i64,
    limit: usize,
) -> Result<Vec<Order>> {
    let condition = format!("hold_ends_ms BETWEEN ? AND ? ORDER BY hold_ends_ms LIMIT {limit}");
    let deferred_ms = sale.clock.deferred_ms;
    let mut orders =
        select(db, sale, "by_hold_end", &condition, values![from_ms - deferred_ms, to_ms - deferred_ms]).await?;
    orders.sort_by_key(|order| order.hold_ends_ms);
    Ok(orders)
}

pub(crate) async fn first_ending_after(db: &Session, sale: &Sale, after_ms: i64) -> Result<Option<i64>> {
    let (statement, deferred_ms) =
        ("SELECT MIN(hold_ends_ms) FROM stampede_orders WHERE sale = ? AND hold_ends_ms > ?", sale.clock.deferred_ms);
    Ok(db.number(statement, values![&sale.id, after_ms - deferred_ms]).await?.map(|ends_ms| ends_ms + deferred_ms))
}

pub(crate) async fn insert(db: &Session, sale: &Sale, orders: &[&Order]) -> Result<()> {
    write(db, sale, orders, "").await
}

/// One statement changes many rows, each in its own way.
pub(crate) async fn update(db: &Session, sale: &Sale, orders: &[&Order]) -> Result<()> {
    let changeable = ["pay_by_ms", "status", "version", "hold_ends_ms", "paid_ms", "payment_id", "reason"];
    let changes = changeable.map(|column| format!("{column} = VALUES({column})")).join(", ");
    write(db, sale, orders, &format!("ON DUPLICATE KEY UPDATE {changes}")).await
}

/// Each parameter costs MySQL time, so a column that is NULL in every row is left out.
async fn write(db: &Session, sale: &Sale, orders: &[&Order], ending: &str) -> Result<()> {
    let mut rows: Vec<_> = orders.iter().map(|order| row(sale, order)).collect();
    let mut columns: Vec<_> = ["sale"].into_iter().chain(COLUMNS.split(", ")).collect();
    for column in (0..columns.len()).rev() {
        if rows.iter().all(|row| row[column] == Value::Null) {
            columns.remove(column);
            rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }
    sql::insert(db, &format!("stampede_orders ({})", columns.join(", ")), rows, ending).await
}

async fn select(
    db: &Session,
    sale: &Sale,
    index: &str,
    condition: &str,
    mut parameters: Vec<Value>,
) -> Result<Vec<Order>> {
    parameters.insert(0, Value::from(&sale.id));
    let source = format!("stampede_orders FORCE INDEX ({index}) WHERE sale = ? AND {condition}");
    sql::select_many(db, (COLUMNS, &source), parameters, |row| read(sale, row)).await
}

fn row(sale: &Sale, order: &Order) -> Vec<Value> {
    values![
        &sale.id,
        order.sequence,
        &order.id,
        &order.buyer,
        &order.sku,
        order.quantity,
        order.price,
        &order.currency,
        order.created_ms,
        order.pay_by_ms,
        <&str>::from(order.status),
        order.version,
        order.hold_ends_ms.map(|ends_ms| ends_ms - sale.clock.deferred_ms),
        order.paid_ms,
        order.payment_id.as_ref(),
        order.reason.map(<&str>::from),
    ]
}

fn read(sale: &Sale, row: &mut Fields) -> anyhow::Result<Order> {
    Ok(Order {
        sequence: row.read()?,
        id: row.read()?,
        buyer: row.read()?,
        sku: row.read()?,
        quantity: row.read()?,
        price: row.read()?,
        currency: row.read()?,
        created_ms: row.read()?,
        pay_by_ms: row.read()?,
        status: row.parse()?,
        version: row.read()?,
        hold_ends_ms: row.read::<Option<i64>>()?.map(|ends_ms| ends_ms + sale.clock.deferred_ms),
        paid_ms: row.read()?,
        payment_id: row.read()?,
        reason: row.read::<Option<String>>()?.map(|reason| reason.parse()).transpose()?,
        priced_at_version: 0,
    })
}
