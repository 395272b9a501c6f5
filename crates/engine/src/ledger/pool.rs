//! An instance's MySQL connections, each lent to one request at a time, with a deadline on every call.

use std::cell::{Cell, RefCell};

use anyhow::{Context, anyhow};
use url::Url;

use super::{NOW_MS, migrations};
use crate::{
    app::{App, misconfigured},
    host::MysqlConnection,
    problem::{Code, Result},
    sharing::{Breaker, Turns},
    value::{Fields, Value},
};

const MAX_CONNECTIONS: usize = 4;
const GREETING_DEADLINE_MS: i64 = 800;
const STATEMENT_DEADLINE_MS: i64 = 5000;
const SCAN_DEADLINE_MS: i64 = 120_000;

/// The short timeouts free a sale whose lock is held by a frozen process. `BEGIN` cannot be prepared, hence autocommit.
/// The dive limit stops MySQL from probing an index for each value of a list: every list here has one obvious index.
const SESSION_SETTINGS: [&str; 2] = [
    "SET autocommit = 0, wait_timeout = 5, net_read_timeout = 5, net_write_timeout = 5, innodb_lock_wait_timeout = 3, \
     eq_range_index_dive_limit = 2, time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
];

pub struct Pool {
    turns: Turns,
    idle: RefCell<Vec<Db>>,
    /// Spin hangs if a connection is dropped while another opens, so these wait until nobody uses MySQL.
    spent: RefCell<Vec<Db>>,
    users: Cell<usize>,
    breaker: Breaker,
}

pub struct Db {
    pub app: &'static App,
    raw: Box<dyn MysqlConnection>,
    deadline_ms: Cell<i64>,
    in_transaction: Cell<bool>,
    /// A call that timed out may still be running.
    is_spent: Cell<bool>,
    schema_fits: bool,
}

impl Default for Pool {
    fn default() -> Self {
        let (idle, spent, users, breaker) = Default::default();
        Self { turns: Turns::new(MAX_CONNECTIONS), idle, spent, users, breaker }
    }
}

/// Whatever `work` does not commit is rolled back.
pub async fn session<T>(app: &'static App, work: impl AsyncFnOnce(&Db) -> Result<T>) -> Result<T> {
    lend(app, true, work).await
}

pub async fn session_on_any_schema<T>(app: &'static App, work: impl AsyncFnOnce(&Db) -> Result<T>) -> Result<T> {
    lend(app, false, work).await
}

async fn lend<T>(app: &'static App, needs_schema: bool, work: impl AsyncFnOnce(&Db) -> Result<T>) -> Result<T> {
    let pool = &app.mysql;
    let _turn = pool.turns.take(&*app.host).await;
    pool.users.update(|users| users + 1);
    let outcome = async {
        let mut db = pool.take(app).await?;
        let outcome = async {
            if needs_schema && !db.schema_fits {
                migrations::check(&db).await?;
                db.schema_fits = true;
            }
            work(&db).await
        };
        let outcome = outcome.await;
        pool.give_back(db).await;
        outcome
    };
    let outcome = outcome.await;
    pool.users.update(|users| users - 1);
    if pool.users.get() == 0 {
        pool.spent.take();
    }
    outcome
}

impl Pool {
    async fn take(&self, app: &'static App) -> Result<Db> {
        if !self.breaker.allows(&*app.host) {
            return Err(anyhow!("MySQL failed a moment ago").into());
        }
        let url = url(app).await?;
        // The candidate stays out here, so that the deadline cannot drop it.
        let mut candidate = None;
        let greeted = app.within(GREETING_DEADLINE_MS, self.greet(app, &url, &mut candidate)).await;
        let error = match greeted {
            Some(Ok(())) => {
                self.breaker.report_success();
                return Ok(candidate.expect("a greeting that succeeds leaves its connection"));
            }
            Some(Err(error)) => {
                self.breaker.report_refusal(&*app.host);
                anyhow!("{}", format!("{error:#}").replace(&url, "mysql_url"))
            }
            None => {
                self.breaker.report_timeout(&*app.host);
                anyhow!("MySQL did not answer in time")
            }
        };
        self.spent.borrow_mut().extend(candidate);
        Err(error.into())
    }

    async fn greet(&self, app: &'static App, url: &str, candidate: &mut Option<Db>) -> anyhow::Result<()> {
        loop {
            *candidate = self.idle.borrow_mut().pop();
            let Some(idle) = candidate else { break };
            if idle.raw.execute("DO 0", Vec::new()).await.is_ok() {
                return Ok(());
            }
            self.spent.borrow_mut().extend(candidate.take());
        }
        let raw = app.host.open_mysql(url).await?;
        let (deadline_ms, in_transaction, is_spent) = (STATEMENT_DEADLINE_MS.into(), false.into(), false.into());
        let db = candidate.insert(Db { app, raw, deadline_ms, in_transaction, is_spent, schema_fits: false });
        for statement in SESSION_SETTINGS {
            db.raw.execute(statement, Vec::new()).await?;
        }
        Ok(())
    }

    async fn give_back(&self, db: Db) {
        db.deadline_ms.set(STATEMENT_DEADLINE_MS);
        let is_clean = !db.is_spent.get() && (!db.in_transaction.get() || db.rollback().await.is_ok());
        if is_clean { &self.idle } else { &self.spent }.borrow_mut().push(db);
    }
}

async fn url(app: &App) -> Result<String> {
    let url = Url::parse(&app.variable("mysql_url").await?);
    let mut url = url.map_err(|_| misconfigured("mysql_url", "must be mysql://user:password@host:port/database"))?;
    // The driver would otherwise leave TCP for the server's own socket file, and keep too few statements prepared.
    for (option, value) in [("prefer_socket", "false"), ("stmt_cache_size", "128")] {
        if !url.query_pairs().any(|(name, _)| name == option) {
            url.query_pairs_mut().append_pair(option, value);
        }
    }
    Ok(url.into())
}

impl Db {
    pub async fn execute(&self, statement: &str, parameters: Vec<Value>) -> Result<()> {
        self.call(self.raw.execute(statement, parameters)).await
    }

    pub async fn query<T>(
        &self,
        statement: &str,
        parameters: Vec<Value>,
        mut read: impl FnMut(&mut Fields) -> anyhow::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.call(self.raw.query(statement, parameters)).await?;
        Ok(rows.into_iter().map(|row| read(&mut row.into())).collect::<anyhow::Result<_>>()?)
    }

    pub async fn number(&self, statement: &str, parameters: Vec<Value>) -> Result<Option<i64>> {
        Ok(self.query(statement, parameters, Fields::read).await?.pop().flatten())
    }

    pub async fn now_ms(&self) -> Result<i64> {
        Ok(self.number(&format!("SELECT {NOW_MS}"), Vec::new()).await?.context("MySQL gave no time")?)
    }

    pub async fn commit(&self) -> Result<()> {
        let committed = self.execute("COMMIT", Vec::new()).await;
        committed.map_err(|problem| problem.with_code(Code::OutcomeUnknown))?;
        self.in_transaction.set(false);
        Ok(())
    }

    pub async fn rollback(&self) -> Result<()> {
        self.execute("ROLLBACK", Vec::new()).await?;
        self.in_transaction.set(false);
        Ok(())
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
        let outcome = self.app.within(self.deadline_ms.get(), call).await;
        self.is_spent.set(outcome.is_none());
        Ok(outcome.context("MySQL did not answer in time")??)
    }
}
