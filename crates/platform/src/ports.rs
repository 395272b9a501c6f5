//! Variables, clocks, randomness, the log and outbound calls.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use gate::{RedisConnection, RedisDriver};
use host::{Platform, Signal};
use ledger::{MysqlConnection, MysqlDriver};
use spin_sdk::wasip3::{clocks::monotonic_clock, random::random, wit_stream};
use work::HttpSender;

use crate::{mysql, outgoing, redis};

#[derive(Clone, Copy)]
pub struct Spin;

#[async_trait(?Send)]
impl Platform for Spin {
    fn runs_workers(&self) -> bool {
        true
    }

    async fn variable(&self, name: &str) -> Result<String> {
        Ok(spin_sdk::variables::get(name).await?)
    }

    fn now_ms(&self) -> i64 {
        UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
    }

    fn monotonic_ns(&self) -> u64 {
        monotonic_clock::now()
    }

    fn random(&self) -> u64 {
        random::get_random_u64()
    }

    fn log(&self, line: String) {
        // One write, so that the lines of several processes do not mix.
        eprint!("{}", line + "\n");
    }

    async fn sleep(&self, ms: i64) {
        spin_sdk::time::sleep(Duration::from_millis(ms.max(0).unsigned_abs())).await;
    }

    /// Closing a stream wakes its reader through the host, which knows whose task that is.
    fn signal(&self) -> (Signal, LocalBoxFuture<'static, ()>) {
        let (writer, mut reader) = wit_stream::new::<u8>();
        (Box::new(writer), Box::pin(async move { drop(reader.read(Vec::with_capacity(1)).await) }))
    }
}

#[async_trait(?Send)]
impl RedisDriver for Spin {
    async fn open_redis(&self, url: &str) -> Result<Box<dyn RedisConnection>> {
        Ok(Box::new(redis::Connection::open(url).await?))
    }
}

#[async_trait(?Send)]
impl MysqlDriver for Spin {
    async fn open_mysql(&self, url: &str) -> Result<Box<dyn MysqlConnection>> {
        Ok(Box::new(mysql::Connection::open(url).await?))
    }
}

#[async_trait(?Send)]
impl HttpSender for Spin {
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<u16> {
        outgoing::send(request).await
    }
}
