//! Applies migrations/, and tells when the schema and the app do not match.

use super::Db;
use crate::{
    problem::{Code, Problem, Result},
    value::values,
};

const MIGRATIONS: [&str; 1] = [include_str!("../../../../migrations/0001_sales_and_orders.sql")];
pub const LATEST: i64 = MIGRATIONS.len() as i64;
/// Named locks are shared by all of a server's databases.
const LOCK_NAME: &str = "CONCAT('stampede:', LEFT(DATABASE(), 55))";

pub async fn check(db: &Db) -> Result<()> {
    match version(db).await? {
        LATEST => Ok(()),
        other => Err(mismatch(other)),
    }
}

/// Gives the numbers of the migrations that this call applied.
pub async fn apply(db: &Db) -> Result<Vec<i64>> {
    db.allow_scans();
    if db.number(&format!("SELECT GET_LOCK({LOCK_NAME}, 25)"), values![]).await? != Some(1) {
        return Err(Code::Unavailable.because("Another migration is still running. Try again."));
    }
    let applied = apply_missing(db).await;
    db.execute(&format!("DO RELEASE_LOCK({LOCK_NAME})"), values![]).await?;
    applied
}

async fn apply_missing(db: &Db) -> Result<Vec<i64>> {
    let table = "CREATE TABLE IF NOT EXISTS stampede_migrations (number BIGINT NOT NULL PRIMARY KEY) ENGINE = InnoDB";
    db.execute(table, values![]).await?;
    let reached = version(db).await?;
    if reached > LATEST {
        return Err(mismatch(reached));
    }
    for (number, migration) in (1_i64..).zip(MIGRATIONS).skip(reached as usize) {
        // A checkout on Windows may have changed the line ends.
        let migration = migration.replace('\r', "");
        for statement in migration.split_terminator(";\n") {
            db.execute(statement, values![]).await?;
        }
        db.execute("INSERT INTO stampede_migrations VALUES (?)", values![number]).await?;
        db.commit().await?;
    }
    Ok((reached + 1..=LATEST).collect())
}

async fn version(db: &Db) -> Result<i64> {
    let has_table = "SELECT COUNT(*) FROM information_schema.tables \
                     WHERE table_schema = DATABASE() AND table_name = 'stampede_migrations'";
    if db.number(has_table, values![]).await? == Some(0) {
        return Ok(0);
    }
    Ok(db.number("SELECT MAX(number) FROM stampede_migrations", values![]).await?.unwrap_or(0))
}

fn mismatch(version: i64) -> Problem {
    let cure = if version < LATEST { "Call POST /api/admin/migrate." } else { "Run a newer release of the app." };
    let detail = format!("The database's schema is at version {version}, and this app needs {LATEST}. {cure}");
    Code::Unavailable.because(detail.clone()).caused_by(detail)
}
