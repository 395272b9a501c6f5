//! The ledger on a real MySQL with no Spin between, so that a test can choose its migrations and where they break.

use std::{cell::Cell, sync::LazyLock, time::Instant};

use anyhow::{Result, anyhow, ensure};
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use host::{Host, Platform, Signal, value::Value};
use ledger::{Ledger, MysqlConnection, MysqlDriver};
use mysql_async::{Conn, Row, prelude::Queryable};
use tokio::sync::Mutex;

/// The connection is lost at this call, counted from 0.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub call: usize,
    /// Whether only the reply is lost.
    pub takes_effect: bool,
}

struct Native {
    mysql_url: String,
}

struct Driver(Option<Failure>);

struct Connection {
    raw: Mutex<Conn>,
    calls: Cell<usize>,
    failure: Option<Failure>,
}

pub fn ledger_on(mysql_url: &str, failure: Option<Failure>) -> Ledger {
    Ledger::new(Host::start(Native { mysql_url: mysql_url.into() }), Driver(failure))
}

#[async_trait(?Send)]
impl Platform for Native {
    fn runs_workers(&self) -> bool {
        false
    }

    async fn variable(&self, name: &str) -> Result<String> {
        Ok(if name == "mysql_url" { self.mysql_url.clone() } else { String::new() })
    }

    fn now_ms(&self) -> i64 {
        harness::now_ms()
    }

    fn monotonic_ns(&self) -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as u64
    }

    fn random(&self) -> u64 {
        rand::random()
    }

    fn log(&self, line: String) {
        eprintln!("{line}");
    }

    /// No deadline passes, however busy the machine is.
    async fn sleep(&self, _: i64) {
        std::future::pending().await
    }

    fn signal(&self) -> (Signal, LocalBoxFuture<'static, ()>) {
        unreachable!("a lone session waits for no other")
    }
}

#[async_trait(?Send)]
impl MysqlDriver for Driver {
    async fn open_mysql(&self, url: &str) -> Result<Box<dyn MysqlConnection>> {
        Ok(Box::new(Connection { raw: Conn::from_url(url).await?.into(), calls: Cell::new(0), failure: self.0 }))
    }
}

#[async_trait(?Send)]
impl MysqlConnection for Connection {
    async fn execute(&self, statement: &str, parameters: Vec<Value>) -> Result<()> {
        self.query(statement, parameters).await.map(drop)
    }

    async fn query(&self, statement: &str, parameters: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        let call = self.calls.replace(self.calls.get() + 1);
        ensure!(
            self.failure.is_none_or(|lost| call < lost.call + usize::from(lost.takes_effect)),
            "the request is lost"
        );
        let parameters: Vec<_> = parameters.iter().map(Value::to_bytes).collect();
        let rows = self.raw.lock().await.exec(statement, parameters).await.map_err(|error| anyhow!("{error:?}"))?;
        ensure!(self.failure.is_none_or(|lost| call < lost.call), "the reply is lost");
        let numbers =
            |row: Row| row.unwrap().into_iter().map(|cell| mysql_async::from_value::<i64>(cell).into()).collect();
        Ok(rows.into_iter().map(numbers).collect())
    }
}
