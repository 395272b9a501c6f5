//! The ports: all that the engine asks of the platform under it.

use std::any::Any;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::LocalBoxFuture;

use crate::value::Value;

/// Dropping it completes the future that was made with it.
pub type Signal = Box<dyn Any>;

#[async_trait(?Send)]
pub trait Host {
    /// False where requests and a scheduler do the background work.
    fn runs_workers(&self) -> bool;
    async fn variable(&self, name: &str) -> Result<String>;
    /// This machine's clock. Sale windows follow Redis's clock instead, and holds follow MySQL's.
    fn now_ms(&self) -> i64;
    /// From a secure source.
    fn random(&self) -> u64;
    fn log(&self, line: String);
    async fn sleep(&self, ms: i64);
    /// The only way for one request to wake another: a plain `Waker` traps on Spin.
    fn signal(&self) -> (Signal, LocalBoxFuture<'static, ()>);
    async fn open_redis(&self, url: &str) -> Result<Box<dyn RedisConnection>>;
    async fn open_mysql(&self, url: &str) -> Result<Box<dyn MysqlConnection>>;
    /// Gives the status of the reply.
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<u16>;
}

#[async_trait(?Send)]
pub trait RedisConnection {
    /// Nested replies arrive as one flat list. An error's text is that of the `redis` crate.
    async fn execute(&self, command: &str, arguments: &[Value]) -> Result<Vec<Value>>;
}

#[async_trait(?Send)]
pub trait MysqlConnection {
    async fn execute(&self, statement: &str, parameters: Vec<Value>) -> Result<()>;
    async fn query(&self, statement: &str, parameters: Vec<Value>) -> Result<Vec<Vec<Value>>>;
}
