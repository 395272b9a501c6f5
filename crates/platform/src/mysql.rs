//! The MySQL port.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use host::value::Value;
use ledger::MysqlConnection;
use spin_sdk::mysql::{self, DbValue, ParameterValue};

const QUICK: Duration = Duration::from_secs(1);

pub struct Connection(mysql::Connection);

impl Connection {
    pub async fn open(url: &str) -> Result<Self> {
        Ok(Self(mysql::Connection::open(url).await?))
    }
}

#[async_trait(?Send)]
impl MysqlConnection for Connection {
    async fn execute(&self, statement: &str, parameters: Vec<Value>) -> Result<()> {
        Ok(self.0.execute(statement, lower(parameters)).await?)
    }

    async fn query(&self, statement: &str, parameters: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        let began = Instant::now();
        let (_, rows, outcome) = match self.0.query(statement, lower(parameters.clone())).await {
            Ok(answer) => answer.into_inner(),
            // Spin drops the server's words when a query fails before its first row, but `execute` keeps them.
            Err(_) if began.elapsed() < QUICK => {
                self.execute(statement, parameters).await?;
                bail!("a query failed, and then passed when it was repeated")
            }
            Err(_) => return Err(anyhow!("a query failed after {:.1?}, as when a row stays locked", began.elapsed())),
        };
        let rows = rows.collect().await;
        outcome.await?;
        rows.into_iter().map(|row| row.into_iter().map(lift).collect()).collect()
    }
}

fn lower(parameters: Vec<Value>) -> Vec<ParameterValue> {
    let lower = |parameter| match parameter {
        Value::Null => ParameterValue::DbNull,
        Value::Integer(number) => ParameterValue::Int64(number),
        Value::Bytes(bytes) => ParameterValue::Binary(bytes),
    };
    parameters.into_iter().map(lower).collect()
}

fn lift(cell: DbValue) -> Result<Value> {
    Ok(match cell {
        DbValue::DbNull => Value::Null,
        DbValue::Int32(number) => Value::Integer(number.into()),
        DbValue::Int64(number) => Value::Integer(number),
        DbValue::Str(text) => text.into(),
        DbValue::Binary(bytes) => Value::Bytes(bytes),
        _ => bail!("MySQL sent a column of an unexpected type"),
    })
}
