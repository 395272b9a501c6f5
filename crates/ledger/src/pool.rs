//! An instance's MySQL connections, each lent to one request at a time.

use std::cell::{Cell, RefCell};

use anyhow::anyhow;
use domain::problem::Result;
use host::{Breaker, Host, Semaphore};

use crate::{driver::MysqlDriver, mysql_url, schema, session::Session};

const MAX_CONNECTIONS: usize = 4;
const GREETING_DEADLINE_MS: i64 = 800;

pub struct Ledger {
    host: &'static Host,
    driver: Box<dyn MysqlDriver>,
    permits: Semaphore,
    idle: RefCell<Vec<Session>>,
    /// Spin hangs if a connection is dropped while another opens, so these wait until nobody uses MySQL.
    spent: RefCell<Vec<Session>>,
    users: Cell<usize>,
    breaker: Breaker,
}

impl Ledger {
    pub fn new(host: &'static Host, driver: impl MysqlDriver + 'static) -> Self {
        let (idle, spent, users, breaker) = Default::default();
        Self { host, driver: Box::new(driver), permits: Semaphore::new(MAX_CONNECTIONS), idle, spent, users, breaker }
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
        let error = match self.host.within(GREETING_DEADLINE_MS, self.greet(&url, &mut candidate)).await {
            Some(Ok(())) => {
                self.breaker.report_success();
                return Ok(candidate.expect("a greeting that succeeds leaves its connection"));
            }
            Some(Err(error)) => {
                self.breaker.report_refusal(self.host);
                anyhow!("{}", format!("{error:#}").replace(&url, "mysql_url"))
            }
            None => {
                self.breaker.report_timeout(self.host);
                anyhow!("MySQL did not answer in time")
            }
        };
        self.spent.borrow_mut().extend(candidate);
        Err(error.into())
    }

    async fn greet(&self, url: &str, candidate: &mut Option<Session>) -> anyhow::Result<()> {
        loop {
            *candidate = self.idle.borrow_mut().pop();
            let Some(idle) = candidate else { break };
            if schema::ping(idle).await.is_ok() {
                return Ok(());
            }
            self.spent.borrow_mut().extend(candidate.take());
        }
        let raw = self.driver.open_mysql(url).await?;
        candidate.insert(Session::new(self.host, raw)).set_up().await
    }
}
