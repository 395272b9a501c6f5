//! The Redis port.

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use gate::RedisConnection;
use host::value::Value;
use spin_sdk::redis::{self, Error, RedisParameter, RedisResult};

pub struct Connection(redis::Connection);

impl Connection {
    pub async fn open(url: &str) -> Result<Self> {
        Ok(Self(redis::Connection::open(url).await.map_err(explain)?))
    }
}

#[async_trait(?Send)]
impl RedisConnection for Connection {
    async fn execute(&self, command: &str, arguments: &[Value]) -> Result<Vec<Value>> {
        let arguments = arguments.iter().map(|argument| RedisParameter::Binary(argument.to_bytes()));
        let reply = self.0.execute(command, arguments).await.map_err(explain)?;
        let value = |result| match result {
            RedisResult::Nil => Value::Null,
            RedisResult::Status(text) => Value::from(text),
            RedisResult::Int64(number) => Value::Integer(number),
            RedisResult::Binary(bytes) => Value::Bytes(bytes),
        };
        Ok(reply.into_iter().map(value).collect())
    }
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::Other(message) => anyhow!(message),
        Error::InvalidAddress => anyhow!("the address of Redis is wrong, or not in the allow-list"),
        other => other.into(),
    }
}
