//! A MySQL connection in one request's hands, with a deadline on every call.

use std::cell::Cell;

use anyhow::{Context, anyhow};
use domain::problem::{Code, Result};
use host::{
    Host,
    value::{Fields, Value},
};

use crate::driver::MysqlConnection;

const STATEMENT_DEADLINE_MS: i64 = 5000;
const SCAN_DEADLINE_MS: i64 = 120_000;

/// MySQL's clock. Unlike `NOW`, it is read after any wait for a lock.
pub(crate) const NOW_MS: &str = "CAST(UNIX_TIMESTAMP(SYSDATE(3)) * 1000 AS SIGNED)";

/// Some versions of MariaDB name the levels.
pub(crate) const IS_READ_ONLY: &str = "CAST(CAST(@@global.read_only AS CHAR) NOT IN ('0', 'OFF') AS SIGNED)";

/// The short timeouts free a sale whose lock is held by a frozen process. `BEGIN` cannot be prepared, hence autocommit.
/// The dive limit stops MySQL from probing an index for each value of a list: every list here has one obvious index.
const SETTINGS: [&str; 2] = [
    "SET autocommit = 0, wait_timeout = 5, net_read_timeout = 5, net_write_timeout = 5, innodb_lock_wait_timeout = 3, \
     eq_range_index_dive_limit = 2, group_concat_max_len = 67108864, time_zone = '+00:00', \
     sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
];

pub struct Session {
    pub(crate) host: &'static Host,
    raw: Box<dyn MysqlConnection>,
    pub(crate) opened_ms: i64,
    deadline_ms: Cell<i64>,
    in_transaction: Cell<bool>,
    /// A call that timed out may still be running.
    is_spent: Cell<bool>,
    /// Whether the schema was this release's when the connection last looked.
    pub(crate) schema_fits: Cell<bool>,
}

impl Session {
    pub(crate) fn new(host: &'static Host, raw: Box<dyn MysqlConnection>) -> Self {
        let (in_transaction, is_spent, schema_fits) = Default::default();
        let (opened_ms, deadline_ms) = (host.steady_ms(), STATEMENT_DEADLINE_MS.into());
        Self { host, raw, opened_ms, deadline_ms, in_transaction, is_spent, schema_fits }
    }

    pub(crate) async fn set_up(&self) -> anyhow::Result<()> {
        for statement in SETTINGS {
            self.raw.execute(statement, Vec::new()).await?;
        }
        Ok(())
    }

    /// Rolls back what was not committed. Gives whether the connection can serve again.
    pub(crate) async fn end(&self) -> bool {
        self.deadline_ms.set(STATEMENT_DEADLINE_MS);
        !self.is_spent.get() && (!self.in_transaction.get() || self.rollback().await.is_ok())
    }

    pub(crate) async fn execute(&self, statement: &str, parameters: Vec<Value>) -> Result<()> {
        self.call(self.raw.execute(statement, parameters)).await
    }

    pub(crate) async fn query<T>(
        &self,
        statement: &str,
        parameters: Vec<Value>,
        mut read: impl FnMut(&mut Fields) -> anyhow::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.call(self.raw.query(statement, parameters)).await?;
        Ok(rows.into_iter().map(|row| read(&mut row.into())).collect::<anyhow::Result<_>>()?)
    }

    pub(crate) async fn number(&self, statement: &str, parameters: Vec<Value>) -> Result<Option<i64>> {
        Ok(self.query(statement, parameters, Fields::read).await?.pop().flatten())
    }

    pub async fn now_ms(&self) -> Result<i64> {
        Ok(self.number(&format!("SELECT {NOW_MS}"), Vec::new()).await?.context("MySQL gave no time")?)
    }

    pub(crate) async fn commit(&self) -> Result<()> {
        let committed = self.execute("COMMIT", Vec::new()).await;
        committed.map_err(|problem| problem.with_code(Code::OutcomeUnknown))?;
        self.in_transaction.set(false);
        Ok(())
    }

    pub(crate) async fn rollback(&self) -> Result<()> {
        self.execute("ROLLBACK", Vec::new()).await?;
        self.in_transaction.set(false);
        Ok(())
    }

    /// Whether every commit is synced to disk.
    pub async fn is_durable(&self) -> Result<bool> {
        let statement =
            "SELECT CAST(@@innodb_flush_log_at_trx_commit = 1 AND IF(@@log_bin, @@sync_binlog, 1) = 1 AS SIGNED)";
        Ok(self.number(statement, Vec::new()).await? == Some(1))
    }

    /// For the rest of this session, statements may read whole tables.
    pub fn allow_scans(&self) {
        self.deadline_ms.set(SCAN_DEADLINE_MS);
    }

    async fn call<T>(&self, call: impl Future<Output = anyhow::Result<T>>) -> Result<T> {
        if self.is_spent.get() {
            return Err(anyhow!("MySQL did not answer in time").into());
        }
        self.in_transaction.set(true);
        let outcome = self.host.within(self.deadline_ms.get(), call).await;
        self.is_spent.set(outcome.is_none());
        Ok(outcome.context("MySQL did not answer in time")??)
    }
}
