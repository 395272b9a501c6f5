//! Redis and MySQL through Spin 2.0's interfaces.

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use gate::RedisConnection;
use host::value::Value;
use ledger::MysqlConnection;
use spin_sdk::{
    mysql::{self, DbValue, ParameterValue},
    redis::{self, Error, RedisParameter, RedisResult},
};

pub struct Redis(redis::Connection);
pub struct Mysql(mysql::Connection);

impl Redis {
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self(redis::Connection::open(url).map_err(explain)?))
    }
}

impl Mysql {
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self(mysql::Connection::open(url)?))
    }
}

#[async_trait(?Send)]
impl RedisConnection for Redis {
    async fn execute(&self, command: &str, arguments: &[Value]) -> Result<Vec<Value>> {
        let arguments: Vec<_> = arguments.iter().map(|argument| RedisParameter::Binary(argument.to_bytes())).collect();
        let value = |result| match result {
            RedisResult::Nil => Value::Null,
            RedisResult::Status(text) => text.into(),
            RedisResult::Int64(number) => number.into(),
            RedisResult::Binary(bytes) => Value::Bytes(bytes),
        };
        Ok(self.0.execute(command, &arguments).map_err(explain)?.into_iter().map(value).collect())
    }
}

#[async_trait(?Send)]
impl MysqlConnection for Mysql {
    async fn execute(&self, statement: &str, parameters: Vec<Value>) -> Result<()> {
        Ok(self.0.execute(statement, &parameters.into_iter().map(lower).collect::<Vec<_>>())?)
    }

    async fn query(&self, statement: &str, parameters: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        let rows = self.0.query(statement, &parameters.into_iter().map(lower).collect::<Vec<_>>())?.rows;
        rows.into_iter().map(|row| row.into_iter().map(lift).collect()).collect()
    }
}

fn explain(error: Error) -> anyhow::Error {
    if let Error::Other(message) = error { anyhow!(message) } else { error.into() }
}

fn lower(parameter: Value) -> ParameterValue {
    match parameter {
        Value::Null => ParameterValue::DbNull,
        Value::Integer(number) => ParameterValue::Int64(number),
        Value::Bytes(bytes) => ParameterValue::Binary(bytes),
    }
}

fn lift(cell: DbValue) -> Result<Value> {
    Ok(match cell {
        DbValue::DbNull => Value::Null,
        DbValue::Int32(number) => i64::from(number).into(),
        DbValue::Int64(number) => number.into(),
        DbValue::Str(text) => text.into(),
        DbValue::Binary(bytes) => Value::Bytes(bytes),
        _ => bail!("MySQL sent a column of an unexpected type"),
    })
}
