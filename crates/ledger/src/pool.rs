//! An instance's MySQL connections, each lent to one request at a time.

use std::cell::{Cell, RefCell};

use anyhow::anyhow;
use domain::problem::{Code, Result};
use host::{Breaker, Host, Semaphore};

use crate::{driver::MysqlDriver, mysql_url, schema, session::Session};

const MAX_CONNECTIONS: usize = 4;
const GREETING_DEADLINE_MS: i64 = 800;
/// The address may have come to lead to another server, while the old one still answers.
const CONNECTION_LIFE_MS: i64 = 30_000;
const READ_ONLY: &str = "MySQL is read-only. Make mysql_url lead to the primary server.";

pub struct Ledger {
    host: &'static Host,
    driver: Box<dyn MysqlDriver>,
    permits: Semaphore,
    idle: RefCell<Vec<Session>>,
    /// Spin hangs if a connection is dropped while another opens, so these wait until nobody uses MySQL.
    spent: RefCell<Vec<Session>>,
    users: Cell<usize>,
    max_idle: Cell<usize>,
    breaker: Breaker,
}

impl Ledger {
    pub fn new(host: &'static Host, driver: impl MysqlDriver + 'static) -> Self {
        let (idle, spent, users, breaker) = Default::default();
        let (permits, max_idle) = (Semaphore::new(MAX_CONNECTIONS), Cell::new(1));
        Self { host, driver: Box::new(driver), permits, idle, spent, users, max_idle, breaker }
    }

    /// For a worker, which keeps them all.
    pub fn allow_connections(&self, count: usize) {
        self.permits.add_permits(count.saturating_sub(MAX_CONNECTIONS));
        self.max_idle.set(count);
    }

    pub fn close_idle(&self) {
        if self.users.get() == 0 {
            self.idle.take();
        }
    }

    /// Whatever `work` does not commit is rolled back.
    pub async fn session<T>(&self, work: impl AsyncFnOnce(&Session) -> Result<T>) -> Result<T> {
        self.session_on_any_schema(async |db| {
            if !db.schema_fits.get() {
                schema::check(db).await?;
            }
            work(db).await
        })
        .await
    }

    pub async fn session_on_any_schema<T>(&self, work: impl AsyncFnOnce(&Session) -> Result<T>) -> Result<T> {
        let _permit = self.permits.acquire(self.host).await;
        self.users.update(|users| users + 1);
        let outcome = async {
            let db = self.take().await?;
            let outcome = work(&db).await;
            if db.end().await { &self.idle } else { &self.spent }.borrow_mut().push(db);
            outcome
        };
        let outcome = outcome.await;
        self.users.update(|users| users - 1);
        if self.users.get() == 0 {
            self.spent.take();
            self.idle.borrow_mut().truncate(self.max_idle.get());
        }
        outcome
    }

    async fn take(&self) -> Result<Session> {
        if !self.breaker.allows(self.host) {
            return Err(anyhow!("MySQL failed a moment ago").into());
        }
        let url = mysql_url::read(self.host).await?;
        // The candidate stays out here, so that the deadline cannot drop it.
        let mut candidate = None;
        let problem = match self.host.within(GREETING_DEADLINE_MS, self.greet(&url, &mut candidate)).await {
            Some(Ok(true)) => {
                self.breaker.report_success();
                return Ok(candidate.expect("a greeting that succeeds leaves its connection"));
            }
            Some(Ok(false)) => Code::Unavailable.because(READ_ONLY).caused_by(READ_ONLY),
            Some(Err(error)) => {
                self.breaker.report_refusal(self.host);
                anyhow!("{}", format!("{error:#}").replace(&url, "mysql_url")).into()
            }
            None => {
                self.breaker.report_timeout(self.host);
                anyhow!("MySQL did not answer in time").into()
            }
        };
        self.spent.borrow_mut().extend(candidate);
        Err(problem)
    }

    /// Gives whether the candidate's server takes writes. One that does not may be a replica that has fallen behind.
    async fn greet(&self, url: &str, candidate: &mut Option<Session>) -> anyhow::Result<bool> {
        loop {
            *candidate = self.idle.borrow_mut().pop();
            let Some(idle) = candidate else { break };
            if self.host.steady_ms() - idle.opened_ms < CONNECTION_LIFE_MS {
                match schema::is_writable(idle).await {
                    Ok(true) => return Ok(true),
                    Ok(false) => self.host.log("warn", "mysql_read_only", serde_json::json!({})),
                    Err(_) => {}
                }
            }
            self.spent.borrow_mut().extend(candidate.take());
        }
        let new = candidate.insert(Session::new(self.host, self.driver.open_mysql(url).await?));
        new.set_up().await?;
        schema::is_writable(new).await.map_err(|problem| anyhow!(problem.facts.cause.unwrap_or_default()))
    }
}
