//! The port that every part needs. The gate, the ledger and the webhooks each declare one more of their own.

use std::any::Any;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::LocalBoxFuture;

/// Dropping it completes the future that was made with it.
pub type Signal = Box<dyn Any>;

#[async_trait(?Send)]
pub trait Platform {
    /// False where requests and a scheduler do the background work.
    fn runs_workers(&self) -> bool;
    async fn variable(&self, name: &str) -> Result<String>;
    fn now_ms(&self) -> i64;
    fn monotonic_ns(&self) -> u64;
    /// From a secure source.
    fn random(&self) -> u64;
    fn log(&self, line: String);
    async fn sleep(&self, ms: i64);
    /// The only way for one request to wake another: a plain `Waker` traps on Spin. It is for a queue in which only
    /// those who came earlier wake those who came later.
    fn signal(&self) -> (Signal, LocalBoxFuture<'static, ()>);
}
