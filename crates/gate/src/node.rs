//! One Redis server: its connection, kept for a few seconds, and its breaker.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::select_ok;
use host::{
    Breaker, Host, Semaphore, list_items,
    network::at,
    value::{Fields, Value},
    values,
};
use url::Url;

use crate::driver::{RedisConnection, RedisDriver};

pub const DEADLINE_MS: i64 = 800;
/// The address may have come to lead to another server, while the old one still answers.
const CONNECTION_LIFE_MS: i64 = 4000;

/// What it takes to open a connection.
pub struct Dialer {
    pub host: &'static Host,
    pub driver: Box<dyn RedisDriver>,
}

pub struct Node {
    /// `host:port`, or `None` for the server that the variables lead to.
    pub address: Option<String>,
    kept: RefCell<Option<Rc<Connection>>>,
    opening: Semaphore,
    pub breaker: Breaker,
}

pub struct Connection {
    pub raw: Box<dyn RedisConnection>,
    pub replid: RefCell<String>,
    opened_ms: i64,
}

pub type Info = HashMap<String, String>;

impl Node {
    pub fn new(address: Option<String>) -> Self {
        Self { address, kept: RefCell::default(), opening: Semaphore::new(1), breaker: Breaker::default() }
    }

    pub fn kept(&self, dialer: &Dialer) -> Option<Rc<Connection>> {
        self.kept.borrow().clone().filter(|kept| dialer.host.steady_ms() - kept.opened_ms < CONNECTION_LIFE_MS)
    }

    pub async fn connection(&self, dialer: &Dialer) -> Result<Rc<Connection>> {
        let _permit = self.opening.acquire(dialer.host).await;
        if let Some(kept) = self.kept(dialer) {
            return Ok(kept);
        }
        let opened = Rc::new(self.open(dialer).await?);
        self.kept.replace(Some(opened.clone()));
        Ok(opened)
    }

    pub fn forget(&self, failed: &Rc<Connection>) {
        self.kept.borrow_mut().take_if(|kept| Rc::ptr_eq(kept, failed));
    }

    /// A connection that no other request shares.
    pub async fn open(&self, dialer: &Dialer) -> Result<Connection> {
        ensure!(self.breaker.allows(dialer.host), "Redis failed a moment ago");
        let opening = async {
            let url = Url::parse(&variable(dialer, "redis_url").await?).context("redis_url is not a URL")?;
            // The driver passes over an option that it does not know.
            let asks_for_tls = url.query_pairs().any(|(name, value)| {
                ["ssl", "tls"].iter().any(|word| name.to_lowercase().contains(word))
                    && !value.eq_ignore_ascii_case("false")
            });
            ensure!(
                !asks_for_tls || url.scheme() == "rediss",
                "redis_url asks for TLS in its query: start it with rediss://"
            );
            match &self.address {
                Some(address) => Connection::open(dialer, at(&url, address)?).await,
                None => discover(dialer, url).await,
            }
        };
        let Some(outcome) = dialer.host.within(DEADLINE_MS, opening).await else {
            self.breaker.report_timeout(dialer.host);
            return Err(anyhow!("Redis did not answer in time"));
        };
        outcome.inspect(|_| self.breaker.report_success()).inspect_err(|_| self.breaker.report_refusal(dialer.host))
    }
}

impl Connection {
    async fn open(dialer: &Dialer, url: Url) -> Result<Self> {
        let raw = dialer.driver.open_redis(url.as_str()).await?;
        let connection = Self { raw, replid: RefCell::default(), opened_ms: dialer.host.steady_ms() };
        connection.read_replid().await?;
        Ok(connection)
    }

    /// It fails on a server that is, or has become, a replica. One in a cluster sends its callers on.
    pub async fn read_replid(&self) -> Result<()> {
        let info = self.info(&["replication".into(), "cluster".into()]).await?;
        let is = |name: &str, value: &str| info.get(name).is_some_and(|actual| actual == value);
        ensure!(is("role", "master") || is("cluster_enabled", "1"), "ReadOnly: Redis is a replica");
        self.replid.replace(info.get("master_replid").context("Redis gave no master_replid")?.clone());
        Ok(())
    }

    pub async fn info(&self, sections: &[Value]) -> Result<Info> {
        let text: String = Fields::from(self.raw.execute("INFO", sections).await?).read()?;
        Ok(text
            .lines()
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.into(), value.into()))
            .collect())
    }
}

/// Candidates are tried together, so that one that hangs hides no other.
async fn discover(dialer: &Dialer, url: Url) -> Result<Connection> {
    let sentinels = variable(dialer, "sentinel_urls").await?;
    if !sentinels.is_empty() {
        let asked: Vec<_> =
            list_items(&sentinels).map(|sentinel| Box::pin(through_sentinel(dialer, sentinel, &url))).collect();
        ensure!(!asked.is_empty(), "sentinel_urls holds no URL");
        return Ok(select_ok(asked).await?.0);
    }
    let others = list_items(&variable(dialer, "redis_nodes").await?)
        .map(|address| at(&url, address))
        .collect::<Result<Vec<_>>>()?;
    let candidates = [url].into_iter().chain(others).map(|url| Box::pin(Connection::open(dialer, url)));
    Ok(select_ok(candidates).await?.0)
}

async fn through_sentinel(dialer: &Dialer, sentinel: &str, url: &Url) -> Result<Connection> {
    let question = values!["get-master-addr-by-name", &*variable(dialer, "sentinel_master").await?];
    let mut master = Fields::from(dialer.driver.open_redis(sentinel).await?.execute("SENTINEL", &question).await?);
    let host = master.read::<String>().context("the sentinel does not know sentinel_master")?;
    Connection::open(dialer, at(url, &format!("{host}:{}", master.read::<String>()?))?).await
}

async fn variable(dialer: &Dialer, name: &'static str) -> Result<Rc<str>> {
    dialer.host.variable(name).await.map_err(|_| anyhow!("the variable {name} cannot be read"))
}
