//! The stores that every design shares, and Stampede on top of them.

use std::{ops::Range, path::PathBuf, time::Instant};

use anyhow::{Result, ensure};
use crowd::Crowd;
use crowd::load::{Load, Target};
use harness::{
    api::Api,
    app::{App, Edition, WORKERS},
    eventually, free_port, mysql,
    mysql::MysqlServer,
    process::Process,
    random_secret,
    redis_server::RedisServer,
    sale::Sale,
    scratch, sleep_ms,
};
use serde_json::json;
use tempfile::TempDir;

use crate::classics;

/// The baselines need stores without passwords. These are on loopback, and go when the run ends.
pub struct Rig {
    pub redis: RedisServer,
    pub mysql: MysqlServer,
    pub buyer_secret: String,
    pub folder: TempDir,
}

pub struct Stampede {
    pub api: Api,
    pub target: Target,
    pub mysql_url: String,
    has_workers: bool,
    pub processes: Vec<Process>,
}

impl Rig {
    pub async fn start() -> Result<Self> {
        eprintln!("==> Starting Redis and MySQL");
        let folder = scratch()?;
        let mut redis = RedisServer::new(&folder.path().join("redis"), "")?;
        let mut mysql = MysqlServer::new(&folder.path().join("mysql"), "")?;
        redis.start().await?;
        // PHP and the classics open one for each request under way.
        mysql.settings.push("--max-connections=1000".into());
        mysql.start().await?;
        Ok(Self { redis, mysql, buyer_secret: random_secret(), folder })
    }

    pub fn log(&self) -> PathBuf {
        self.folder.path().join("app.log")
    }

    /// Empties both stores, and gives the URL of a new database.
    pub async fn clear(&self) -> Result<String> {
        self.redis.ask::<()>(&["FLUSHALL"]).await?;
        let drop_all = "DROP DATABASE IF EXISTS bench; DROP DATABASE IF EXISTS baseline; CREATE DATABASE bench";
        mysql::run(&self.mysql.url(""), drop_all).await?;
        Ok(self.mysql.url("bench"))
    }

    pub async fn stampede(&self, adjust: impl FnOnce(&mut App)) -> Result<Stampede> {
        let mysql_url = self.clear().await?;
        let (mut app, port) = (App::new(&random_secret(), &self.buyer_secret, Some(&self.log())), free_port());
        app.reach("redis_url", "redis_allow", &self.redis.url())?.reach("mysql_url", "mysql_allow", &mysql_url)?;
        app.watch(&[port]);
        adjust(&mut app);
        let (api, has_workers) = (app.api(&[port]), app.edition == Edition::Standard);
        let mut processes =
            vec![if app.has_front { app.serve(port, &[]).await? } else { app.start_http(port).await? }];
        api.admin("POST", "/migrate").insist().await.expect(200);
        for worker in WORKERS.into_iter().filter(|_| has_workers && !app.has_front) {
            processes.push(app.start_worker(worker)?);
        }
        if has_workers {
            eventually("the workers", async || {
                api.admin("GET", "/doctor").await.text().matches("is beating").count() == 2
            })
            .await;
        }
        Ok(Stampede { api, target: Target::local(port), mysql_url, has_workers, processes })
    }
}

impl Stampede {
    /// With holds, and the default limits.
    pub async fn open_sale(&self, id: &str, stock: usize) -> (Sale, Crowd) {
        let sale = Sale::draft(&self.api, id, stock as i64).with(&json!({"limits": {}})).create().await;
        (sale, Crowd::new(&self.target, id, &self.api.admin_token, &self.api.buyer_secret))
    }

    /// Fails unless the app's audit and a count of the rows both find exactly `orders`.
    pub async fn audit(&self, sale: &Sale, orders: usize) -> Result<classics::Verdict> {
        self.audit_as("confirmed", sale, orders).await
    }

    pub async fn audit_as(&self, status: &str, sale: &Sale, orders: usize) -> Result<classics::Verdict> {
        sale.audited_units().await;
        let rows = format!("stampede_orders WHERE sale = '{}' AND status = '{status}'", sale.id);
        let verdict = classics::audit(&self.mysql_url, &rows, orders).await?;
        ensure!(
            verdict == classics::Verdict { orders: orders as i64, ..Default::default() },
            "the audit failed: {verdict:?}"
        );
        Ok(verdict)
    }

    /// Ends when all are committed, and gives the time of the first request.
    pub async fn buy_in_bulk(&self, sale: &Sale, crowd: &Crowd, buyers: Range<usize>) -> Result<Instant> {
        self.with_scheduler(sale.drained()).await;
        let before = sale.admin("GET", "").await.expect(200)["orders"].as_u64().unwrap_or_default() as usize;
        let (orders, requests) = (before + buyers.len(), crowd.bulk(buyers));
        let measured = Load::of(requests.len()).over(2).send(&self.target, &requests).await.all_ok()?;
        self.with_scheduler(self.committed(sale, orders)).await.map(|()| measured.started)
    }

    /// Where there are no workers, something must ask for the background work.
    pub async fn with_scheduler<T>(&self, work: impl Future<Output = T>) -> T {
        let ask_for_ever = async {
            loop {
                self.api.admin("POST", "/drain").await;
                sleep_ms(10).await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            never = ask_for_ever, if !self.has_workers => never,
        }
    }

    pub async fn committed(&self, sale: &Sale, orders: usize) -> Result<()> {
        until(&self.mysql_url, &format!("SELECT order_count >= {orders} FROM stampede_sales WHERE id = '{}'", sale.id))
            .await
    }
}

/// Waits until the query gives 1.
pub async fn until(mysql_url: &str, query: &str) -> Result<()> {
    seconds_until(query, async || Ok(mysql::run(mysql_url, query).await? == [["1"]])).await.map(drop)
}

pub async fn seconds_until(what: &str, is_done: impl AsyncFn() -> Result<bool>) -> Result<f64> {
    const PATIENCE_SECONDS: u64 = 300;
    let started = Instant::now();
    while !is_done().await? {
        ensure!(started.elapsed().as_secs() < PATIENCE_SECONDS, "waited in vain for: {what}");
        sleep_ms(10).await;
    }
    Ok(started.elapsed().as_secs_f64())
}
