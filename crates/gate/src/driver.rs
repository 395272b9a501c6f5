//! The port through which the gate reaches Redis.

use anyhow::Result;
use async_trait::async_trait;
use host::value::Value;

#[async_trait(?Send)]
pub trait RedisDriver {
    async fn open_redis(&self, url: &str) -> Result<Box<dyn RedisConnection>>;
}

#[async_trait(?Send)]
pub trait RedisConnection {
    /// Nested replies arrive as one flat list, from which Spin before 3.5 drops each nil and OK. An error's text is that
    /// of the `redis` crate.
    async fn execute(&self, command: &str, arguments: &[Value]) -> Result<Vec<Value>>;
}
