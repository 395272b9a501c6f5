//! Removes a sale with all its rows.

use domain::problem::Result;
use host::values;

use crate::operations::LockedSale;

/// No statement runs for long, however large the sale.
const ROWS_AT_ONCE: i64 = 50_000;
const TABLES: [&str; 9] =
    ["attendance", "orders", "payments", "refunds", "events", "entrants", "parked", "restocks", "items"];

/// Each thing that someone still relies on, with its rows.
const OBLIGATIONS: [(&str, &str); 3] = [
    ("a confirmed or paid order", "stampede_items WHERE held + sold > 0"),
    ("a refund due", "stampede_refunds WHERE status = 'due'"),
    ("an event that was not delivered", "stampede_events WHERE status IN ('pending', 'failed')"),
];

pub async fn first_obligation(LockedSale { db, sale, .. }: &LockedSale<'_>) -> Result<Option<&'static str>> {
    db.allow_scans();
    for (obligation, rows) in OBLIGATIONS {
        if db.number(&format!("SELECT 1 FROM {rows} AND sale = ? LIMIT 1"), values![&sale.id]).await?.is_some() {
            return Ok(Some(obligation));
        }
    }
    Ok(None)
}

pub async fn commit(LockedSale { db, sale, .. }: LockedSale<'_>) -> Result<()> {
    db.allow_scans();
    for table in TABLES {
        let statement = format!("DELETE FROM stampede_{table} WHERE sale = ? LIMIT {ROWS_AT_ONCE}");
        loop {
            db.execute(&statement, values![&sale.id]).await?;
            if db.number("SELECT ROW_COUNT()", values![]).await? < Some(ROWS_AT_ONCE) {
                break;
            }
        }
    }
    db.execute("DELETE FROM stampede_sales WHERE id = ?", values![&sale.id]).await?;
    db.commit().await
}
