//! All that one scenario runs on: its own Redis, its own database, and its own app processes.

use std::{collections::BTreeMap, env, fs, path::Path, thread};

use anyhow::Result;
use futures::future::try_join_all;
use mysql_async::{Conn, prelude::Queryable};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{sync::OnceCell, task::AbortHandle};

use crate::{
    api::Api,
    app::{App, Edition, WORKERS},
    eventually, free_port,
    mysql::{self, MysqlServer},
    process::{self, Process},
    proxy::Proxy,
    random_secret,
    receiver::Receiver,
    redis_group::RedisGroup,
    sale::{Sale, text},
    scratch, sleep_ms,
};

const SWEEP_KEY: &str = "stampede:{_}:swept";

pub struct Stack {
    pub api: Api,
    pub app: App,
    /// By port.
    pub http: BTreeMap<u16, Process>,
    pub workers: Vec<(&'static str, Process)>,
    pub redis: RedisGroup,
    pub mysql_proxy: Proxy,
    /// Passes the proxy by.
    pub mysql_url: String,
    ticker: Option<AbortHandle>,
    folder: TempDir,
}

/// A stack whose stores run, and whose app can still be set up otherwise.
pub struct Plan(pub Stack);

/// Starting MySQL takes seconds, so scenarios share one, and break only their own way to it.
async fn shared_mysql() -> &'static MysqlServer {
    static SERVER: OnceCell<MysqlServer> = OnceCell::const_new();
    let start = async || {
        let mut server = MysqlServer::new(&scratch()?.keep(), &random_secret())?;
        // No order's time may depend on this.
        server.settings.push("--default-time-zone=-07:00".into());
        // Only the front bounds the connections, so behind it the default limit must do.
        if env::var("STAMPEDE_SETUP").as_deref() != Ok("standard") {
            server.settings.push("--max-connections=1000".into());
        }
        server.start().await.map(|()| server)
    };
    SERVER.get_or_try_init(start).await.unwrap()
}

impl Plan {
    /// `STAMPEDE_SETUP` may be `portable`, or `cluster`, which also leaves out the front.
    pub async fn new() -> Self {
        let folder = scratch().unwrap();
        let redis = match env::var("STAMPEDE_SETUP").as_deref() {
            Ok("cluster") => RedisGroup::cluster(folder.path(), 3, false).await,
            _ => RedisGroup::single(folder.path()).await,
        };
        Self::on(folder, redis.unwrap(), None).await
    }

    pub async fn on(folder: TempDir, redis: RedisGroup, mysql: Option<&MysqlServer>) -> Self {
        let mysql = if let Some(own) = mysql { own } else { shared_mysql().await };
        let database = format!("test_{}", random_secret());
        mysql.create_database(&database).await.unwrap();
        let mysql_proxy = Proxy::start(mysql.port).await.unwrap();

        let mut app = App::new(&random_secret(), &random_secret(), Some(&folder.path().join("app.log")));
        app.reach("mysql_url", "mysql_allow", &mysql.url_at(mysql_proxy.port, &database)).unwrap();
        app.set("redis_url", redis.url())
            .set("redis_nodes", redis.other_addresses())
            .set("redis_allow", "redis://127.0.0.1:*");
        match env::var("STAMPEDE_SETUP").as_deref() {
            Ok("portable") => app.make_portable(),
            Ok("cluster") => app.has_front = false,
            _ => {}
        }
        // A dozen processes that all compile the components at once would take minutes.
        static COMPILED: OnceCell<()> = OnceCell::const_new();
        COMPILED
            .get_or_init(async || {
                drop(
                    App { log: Some(folder.path().join("first.log")), ..app.clone() }
                        .spin_up(free_port(), &[])
                        .await
                        .unwrap(),
                )
            })
            .await;
        let (api, mysql_url) = (app.api(&[free_port(), free_port()]), mysql.url(&database));
        app.watch(&api.ports);
        Self(Stack {
            api,
            app,
            http: BTreeMap::new(),
            workers: Vec::new(),
            redis,
            mysql_proxy,
            mysql_url,
            ticker: None,
            folder,
        })
    }

    pub fn set(mut self, name: &'static str, value: &str) -> Self {
        self.0.app.set(name, value);
        self
    }

    pub fn webhooks_to(mut self, receiver: &Receiver) -> Self {
        self.0.app.send_webhooks(&receiver.url);
        self
    }

    /// Only the HTTP processes, on a database with no tables.
    pub async fn start_bare(self) -> Stack {
        let Self(mut stack) = self;
        stack.start_http().await.unwrap();
        stack
    }

    /// One whole `stampede serve`, as operators run it.
    pub async fn serve(self, flags: &[&str]) -> Stack {
        let Self(mut stack) = self;
        let port = stack.api.ports[0];
        stack.api = stack.api.only(port);
        stack.app.variables.retain(|name, _| !name.ends_with("_allow") && *name != "health_urls");
        stack.http.insert(port, stack.app.serve(port, flags).await.unwrap());
        stack
    }

    pub async fn start(self) -> Stack {
        let Self(mut stack) = self;
        stack.launch().await;
        stack
    }
}

impl Stack {
    pub async fn start() -> Self {
        Plan::new().await.start().await
    }

    /// Starts every process, and migrates.
    pub async fn launch(&mut self) {
        self.start_workers();
        self.start_http().await.unwrap();
        self.api.admin("POST", "/migrate").insist().await.expect(200);
        self.start_ticker();
    }

    pub fn is_portable(&self) -> bool {
        self.app.edition == Edition::Portable
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub async fn open_sale(&self, stock: i64, changes: &Value) -> Sale {
        Sale::draft(&self.api, "drop", stock).with(changes).create().await
    }

    pub async fn sql(&self, sql: &str) -> Vec<Vec<String>> {
        mysql::run(&self.mysql_url, sql).await.unwrap()
    }

    /// Keeps the sale's row locked until the connection is dropped.
    pub async fn lock(&self, sale: &Sale) -> Conn {
        let mut connection = Conn::from_url(format!("{}?prefer_socket=false", self.mysql_url)).await.unwrap();
        let lock = format!("BEGIN; SELECT 1 FROM stampede_sales WHERE id = '{}' FOR UPDATE", sale.id);
        connection.query_drop(lock).await.unwrap();
        connection
    }

    /// Also checks all that the doctor promises of a fault.
    pub async fn failing_checks(&self) -> Vec<Value> {
        let diagnosis = self.api.admin("GET", "/doctor").await.expect(200);
        let mut failing = diagnosis["checks"].as_array().unwrap().clone();
        failing.retain(|check| check["ok"] == false);
        assert_eq!(diagnosis["ok"], failing.is_empty());
        assert!(
            failing.iter().all(|check| !text(&check["fix"]).is_empty() && !check.to_string().contains("127.0.0.1"))
        );
        failing
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder().join("app.log")).unwrap()
    }

    /// Starts those that do not run.
    pub async fn start_http(&mut self) -> Result<()> {
        let missing: Vec<u16> = self.api.ports.iter().copied().filter(|port| !self.http.contains_key(port)).collect();
        let started = try_join_all(missing.iter().map(|port| self.app.start_http(*port))).await?;
        self.http.extend(missing.into_iter().zip(started));
        Ok(())
    }

    pub fn start_workers(&mut self) {
        WORKERS.into_iter().for_each(|worker| self.add_worker(worker));
    }

    pub fn add_worker(&mut self, worker: &'static str) {
        if !self.is_portable() {
            self.workers.push((worker, self.app.start_worker(worker).unwrap()));
        }
    }

    /// Two drains that both work, where one would otherwise stand by.
    pub async fn add_second_drain(&mut self) {
        self.add_worker("drain");
        if !self.is_portable() {
            eventually("a second drain", async || {
                self.redis.nodes[0].server.ask::<()>(&["PUBLISH", "stampede:drain", ""]).await.unwrap();
                self.log().matches("drain_started").count() >= 2
            })
            .await;
        }
    }

    /// In the portable edition any request may drain, so there the test holds the sale's lease.
    pub async fn stop_drain(&mut self, sale: &Sale) {
        self.workers.retain(|(worker, _)| *worker != "drain");
        if self.is_portable() {
            let take = async || self.redis.ask::<bool>(&["SET", &sale.key("lease"), "the test", "NX"]).await;
            eventually("the lease", take).await;
        }
    }

    /// As `stop_drain`, and in the portable edition no request sweeps either.
    pub async fn stop_all_upkeep(&mut self, sale: &Sale) {
        self.stop_drain(sale).await;
        if self.is_portable() {
            self.stop_ticker();
            self.redis.ask::<()>(&["SET", SWEEP_KEY, "the test"]).await;
            // A sweep may be under way.
            sleep_ms(1000).await;
        }
    }

    pub async fn resume_drain(&mut self, sale: &Sale) {
        self.add_worker("drain");
        if self.is_portable() {
            self.redis.ask::<()>(&["DEL", &sale.key("lease")]).await;
            if self.redis.ask::<Option<String>>(&["GET", SWEEP_KEY]).await.is_some_and(|holder| holder == "the test") {
                self.redis.ask::<()>(&["DEL", SWEEP_KEY]).await;
                self.start_ticker();
            }
        }
    }

    /// The monitor or scheduler that every deployment has.
    pub fn start_ticker(&mut self) {
        let request = if self.is_portable() { self.api.admin("POST", "/drain") } else { self.api.get("/readyz") };
        let ticker = tokio::spawn(async move {
            loop {
                request.clone().await;
                sleep_ms(250).await;
            }
        });
        self.stop_ticker();
        self.ticker = Some(ticker.abort_handle());
    }

    pub fn stop_ticker(&mut self) {
        self.ticker.take().inspect(|ticker| ticker.abort());
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        self.stop_ticker();
        if thread::panicking() {
            eprintln!("The app's log ends:\n{}", process::tail(&self.folder().join("app.log")));
        }
    }
}
