//! Variables, clocks, randomness, the log and outbound calls.

use std::{
    cell::RefCell,
    time::{Duration, UNIX_EPOCH},
};

use anyhow::Result;
use async_trait::async_trait;
use futures::{FutureExt, channel::oneshot, future::LocalBoxFuture};
use gate::{RedisConnection, RedisDriver};
use host::{Platform, Signal};
use ledger::{MysqlConnection, MysqlDriver};
use spin_sdk::wasip3::{clocks::monotonic_clock, random::random, wit_stream};
use work::HttpSender;

use crate::{mysql, outgoing, redis, tasks::Task};

const RANDOM_BYTES_AT_ONCE: u64 = 512;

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
        thread_local!(static UNUSED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });
        UNUSED.with_borrow_mut(|unused| {
            if unused.is_empty() {
                unused.extend(
                    random::get_random_bytes(RANDOM_BYTES_AT_ONCE)
                        .as_chunks()
                        .0
                        .iter()
                        .copied()
                        .map(u64::from_le_bytes),
                );
            }
            // The host may give fewer bytes than it was asked for.
            unused.pop().unwrap_or_else(random::get_random_u64)
        })
    }

    fn log(&self, line: String) {
        // One write, so that the lines of several processes do not mix.
        eprint!("{}", line + "\n");
    }

    async fn sleep(&self, ms: i64) {
        spin_sdk::time::sleep(Duration::from_millis(ms.max(0).unsigned_abs())).await;
    }

    fn signal(&self) -> (Signal, LocalBoxFuture<'static, ()>) {
        // All who came earlier are then in this task.
        if Task::is_alone() {
            let (sender, receiver) = oneshot::channel::<()>();
            return (Box::new(sender), receiver.map(drop).boxed_local());
        }
        // Closing a stream wakes its reader through the host, which knows whose task that is.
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
