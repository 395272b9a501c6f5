//! The port through which the ledger reaches MySQL.

use anyhow::Result;
use async_trait::async_trait;
use host::value::Value;

#[async_trait(?Send)]
pub trait MysqlDriver {
    async fn open_mysql(&self, url: &str) -> Result<Box<dyn MysqlConnection>>;
}

#[async_trait(?Send)]
pub trait MysqlConnection {
    /// An error's text holds the debug form of the `mysql_async` crate's error.
    async fn execute(&self, statement: &str, parameters: Vec<Value>) -> Result<()>;
    /// One that fails may be run again to learn why, so it must change nothing.
    async fn query(&self, statement: &str, parameters: Vec<Value>) -> Result<Vec<Vec<Value>>>;
}
