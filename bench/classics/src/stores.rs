//! Kept connections, so that no design loses for want of them.

use std::{cell::RefCell, rc::Rc};

use anyhow::{Result, anyhow};
use gate::{RedisConnection, RedisDriver};
use host::value::Value;
use ledger::{MysqlConnection, MysqlDriver};
use platform::Spin;

thread_local! {
    static SHARED_REDIS: RefCell<Option<Rc<dyn RedisConnection>>> = RefCell::default();
    static IDLE_REDIS: RefCell<Vec<Box<dyn RedisConnection>>> = RefCell::default();
    static IDLE_MYSQL: RefCell<Vec<Box<dyn MysqlConnection>>> = RefCell::default();
}

async fn variable(name: &'static str) -> Result<Rc<str>> {
    platform::engine().host.variable(name).await.map_err(|problem| anyhow!(problem.detail))
}

/// Gives the first value of the reply.
pub async fn ask(connection: &dyn RedisConnection, words: &[&str]) -> Result<Value> {
    let arguments: Vec<Value> = words[1..].iter().copied().map(Value::from).collect();
    Ok(connection.execute(words[0], &arguments).await?.into_iter().next().unwrap_or(Value::Null))
}

pub async fn redis(words: &[&str]) -> Result<Value> {
    let connection = match SHARED_REDIS.with_borrow(Clone::clone) {
        Some(kept) => kept,
        None => Spin.open_redis(&variable("redis_url").await?).await?.into(),
    };
    SHARED_REDIS.set(Some(connection.clone()));
    ask(&*connection, words).await
}

pub async fn own_redis<T>(work: impl AsyncFnOnce(&dyn RedisConnection) -> Result<T>) -> Result<T> {
    let connection = match IDLE_REDIS.with_borrow_mut(Vec::pop) {
        Some(idle) => idle,
        None => Spin.open_redis(&variable("redis_url").await?).await?,
    };
    let outcome = work(&*connection).await?;
    IDLE_REDIS.with_borrow_mut(|idle| idle.push(connection));
    Ok(outcome)
}

pub async fn transaction<T>(work: impl AsyncFnOnce(&dyn MysqlConnection) -> Result<T>) -> Result<T> {
    let connection = match IDLE_MYSQL.with_borrow_mut(Vec::pop) {
        Some(idle) => idle,
        None => {
            let opened = Spin.open_mysql(&variable("mysql_url").await?).await?;
            opened.execute("SET autocommit = 0", Vec::new()).await?;
            opened
        }
    };
    let outcome = work(&*connection).await;
    let ended = connection.execute(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" }, Vec::new()).await;
    IDLE_MYSQL.with_borrow_mut(|idle| idle.push(connection));
    ended.and(outcome)
}
