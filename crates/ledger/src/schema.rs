//! Tells when the schema and this release do not match.
//!
//! A migration has its row in `stampede_migrations` from the moment that it begins, so that a process of an earlier
//! release stops at its next check. It has one in `stampede_migration_progress` until it has ended.

use domain::problem::{Code, Problem, Result};
use host::{value::Fields, values};

use crate::session::{IS_READ_ONLY, Session};

pub const MIGRATIONS: &[&str] = &[
    include_str!("../../../migrations/0001_sales_and_orders.sql"),
    include_str!("../../../migrations/0002_restocks.sql"),
    include_str!("../../../migrations/0003_outages.sql"),
];
pub const LATEST: i64 = MIGRATIONS.len() as i64;

pub async fn check(db: &Session) -> Result<()> {
    let version = match version(db).await {
        Err(_) if !has_table(db, "stampede_migrations").await? => 0,
        version => version?,
    };
    if version != LATEST {
        return Err(mismatch(version, LATEST));
    }
    if has_table(db, "stampede_migration_progress").await?
        && db.number("SELECT number FROM stampede_migration_progress", values![]).await?.is_some()
    {
        return Err(refusal("A migration of the database has not ended. Call POST /api/admin/migrate.".into()));
    }
    db.schema_fits.set(true);
    Ok(())
}

/// Whether the server still takes writes. The same round trip shows whether the schema has moved on.
pub(crate) async fn is_writable(db: &Session) -> Result<bool> {
    if !db.schema_fits.get() {
        return Ok(db.number(&format!("SELECT {IS_READ_ONLY}"), values![]).await? == Some(0));
    }
    let statement = format!("SELECT number, {IS_READ_ONLY} FROM stampede_migrations LOCK IN SHARE MODE");
    let rows = db.query(&statement, values![], |row| Ok((row.read::<i64>()?, row.read::<bool>()?))).await?;
    let (version, is_read_only) = rows.into_iter().max().unwrap_or_default();
    db.schema_fits.set(version == LATEST);
    Ok(!is_read_only)
}

/// The shared lock makes a migration wait until this transaction has ended.
pub(crate) async fn version(db: &Session) -> Result<i64> {
    let numbers =
        db.query("SELECT number FROM stampede_migrations LOCK IN SHARE MODE", values![], Fields::read).await?;
    Ok(numbers.into_iter().max().unwrap_or(0))
}

async fn has_table(db: &Session, name: &str) -> Result<bool> {
    let statement = format!(
        "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '{name}'"
    );
    Ok(db.number(&statement, values![]).await? != Some(0))
}

pub(crate) fn mismatch(version: i64, latest: i64) -> Problem {
    let cure = if version < latest { "Call POST /api/admin/migrate." } else { "Run a newer release of the app." };
    refusal(format!("The database's schema is at version {version}, and this app needs {latest}. {cure}"))
}

fn refusal(detail: String) -> Problem {
    Code::Unavailable.because(detail.clone()).caused_by(detail)
}
