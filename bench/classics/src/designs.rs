//! One function for each design.

use std::{cell::RefCell, pin::pin};

use domain::problem::{Code, Result};
use futures::future::{Either, select};
use host::{Platform, value::Value};
use ledger::MysqlConnection;
use platform::Spin;

use crate::stores::{ask, own_redis, redis, transaction};

const LOCK_MS: i64 = 3000;
const LOCK_ATTEMPTS: usize = 1000;
const IF_OWNER: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3)) end";

/// With no lock it oversells. With a shared one, two readers deadlock when both go on to write.
pub async fn read_then_update(buyer: &str, lock: &str) -> Result<()> {
    let sold = transaction(async |db| {
        let rows = db.query(&format!("SELECT stock FROM goods WHERE id = 1 {lock}"), Vec::new()).await?;
        let has_stock = matches!(rows[0][0], Value::Integer(1..));
        if has_stock {
            db.execute("UPDATE goods SET stock = stock - 1 WHERE id = 1", Vec::new()).await?;
            insert(db, buyer).await?;
        }
        Ok(has_stock)
    });
    match sold.await {
        Err(error) if error.to_string().contains("Deadlock") => Err(Code::Conflict.because("Deadlock.")),
        sold => sold?.then_some(()).ok_or(Code::SoldOut.into()),
    }
}

pub async fn list(buyer: &str) -> Result<()> {
    record_if(redis(&["LPOP", "units"]).await? != Value::Null, buyer).await
}

/// Safe, but whoever loses the race to `EXEC` is turned away while stock is left.
pub async fn watch(buyer: &str) -> Result<()> {
    let attempt = own_redis(async |connection| {
        ask(connection, &["WATCH", "stock"]).await?;
        let has_won = ask(connection, &["SISMEMBER", "winners", buyer]).await? == Value::Integer(1);
        if has_won || ask(connection, &["GET", "stock"]).await? == "0".into() {
            return ask(connection, &["UNWATCH"]).await.map(|_| Some(false));
        }
        for command in [&["MULTI"][..], &["DECR", "stock"], &["SADD", "winners", buyer]] {
            ask(connection, command).await?;
        }
        Ok((ask(connection, &["EXEC"]).await? != Value::Null).then_some(true))
    });
    record_if(attempt.await?.ok_or(Code::TooBusy)?, buyer).await
}

pub async fn lock(buyer: &str) -> Result<()> {
    let (owner, life) = (Spin.random().to_string(), LOCK_MS.to_string());
    for _ in 0..LOCK_ATTEMPTS {
        if redis(&["SET", "lock", &owner, "NX", "PX", &life]).await? == Value::Null {
            Spin.sleep(1 + (Spin.random() % 40) as i64).await;
            continue;
        }
        let take = async {
            let has_stock = redis(&["GET", "stock"]).await? != "0".into();
            anyhow::Ok(has_stock && redis(&["DECR", "stock"]).await? != Value::Null)
        };
        let renew = async {
            loop {
                Spin.sleep(LOCK_MS / 3).await;
                if redis(&["EVAL", IF_OWNER, "1", "lock", &owner, "PEXPIRE", &life]).await? == Value::Null {
                    anyhow::bail!("the lock was lost");
                }
            }
        };
        let (Either::Left((taken, _)) | Either::Right((taken, _))) = select(pin!(take), pin!(renew)).await;
        redis(&["EVAL", IF_OWNER, "1", "lock", &owner, "DEL"]).await?;
        return record_if(taken?, buyer).await;
    }
    Err(Code::TooBusy.into())
}

pub async fn bare_script() -> anyhow::Result<bool> {
    thread_local!(static SHA: RefCell<String> = RefCell::default());
    if SHA.with_borrow(String::is_empty)
        && let Value::Bytes(sha) = redis(&["SCRIPT", "LOAD", "return redis.call('DECR', KEYS[1])"]).await?
    {
        SHA.set(String::from_utf8(sha)?);
    }
    Ok(matches!(redis(&["EVALSHA", &SHA.with_borrow(Clone::clone), "1", "stock"]).await?, Value::Integer(0..)))
}

async fn record_if(has_won: bool, buyer: &str) -> Result<()> {
    if has_won { Ok(transaction(async |db| insert(db, buyer).await).await?) } else { Err(Code::SoldOut.into()) }
}

async fn insert(db: &dyn MysqlConnection, buyer: &str) -> anyhow::Result<()> {
    db.execute("INSERT INTO orders (buyer) VALUES (?)", vec![buyer.into()]).await
}
