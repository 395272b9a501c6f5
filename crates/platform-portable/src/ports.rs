//! The engine's ports on WASI 0.2 and Spin 2.0.

use anyhow::Result;
use async_trait::async_trait;
use futures::{FutureExt, channel::oneshot, future::LocalBoxFuture};
use gate::{RedisConnection, RedisDriver};
use host::{Platform, Signal};
use ledger::{MysqlConnection, MysqlDriver};
use wasi::clocks::{monotonic_clock, wall_clock};
use work::HttpSender;

use crate::{messages, stores};

#[derive(Clone, Copy)]
pub struct Spin;

#[async_trait(?Send)]
impl Platform for Spin {
    fn runs_workers(&self) -> bool {
        false
    }

    async fn variable(&self, name: &str) -> Result<String> {
        Ok(spin_sdk::variables::get(name)?)
    }

    fn now_ms(&self) -> i64 {
        let now = wall_clock::now();
        now.seconds as i64 * 1000 + i64::from(now.nanoseconds / 1_000_000)
    }

    fn monotonic_ns(&self) -> u64 {
        monotonic_clock::now()
    }

    fn random(&self) -> u64 {
        wasi::random::random::get_random_u64()
    }

    fn log(&self, line: String) {
        write_line(&line);
    }

    async fn sleep(&self, ms: i64) {
        monotonic_clock::subscribe_duration(ms.max(0).unsigned_abs() * 1_000_000).block();
    }

    fn signal(&self) -> (Signal, LocalBoxFuture<'static, ()>) {
        let (sender, receiver) = oneshot::channel::<()>();
        (Box::new(sender), receiver.map(drop).boxed_local())
    }
}

#[async_trait(?Send)]
impl RedisDriver for Spin {
    async fn open_redis(&self, url: &str) -> Result<Box<dyn RedisConnection>> {
        Ok(Box::new(stores::Redis::open(url)?))
    }
}

#[async_trait(?Send)]
impl MysqlDriver for Spin {
    async fn open_mysql(&self, url: &str) -> Result<Box<dyn MysqlConnection>> {
        Ok(Box::new(stores::Mysql::open(url)?))
    }
}

#[async_trait(?Send)]
impl HttpSender for Spin {
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<u16> {
        messages::send(&request)
    }
}

pub fn write_line(line: &str) {
    // There is nowhere left to report a log that cannot be written.
    let _ = messages::write(&wasi::cli::stderr::get_stderr(), format!("{line}\n").as_bytes());
}
