//! One Redis server: its connection, kept until it fails, and its breaker.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::select_ok;
use url::Url;

use crate::{
    app::{App, entries},
    host::RedisConnection,
    sharing::{Breaker, Turns},
    value::{Fields, Value, values},
};

pub const DEADLINE_MS: i64 = 800;

pub struct Node {
    /// `host:port`, or `None` for the server that the variables lead to.
    pub address: Option<String>,
    kept: RefCell<Option<Rc<Connection>>>,
    opening: Turns,
    pub breaker: Breaker,
}

pub struct Connection {
    pub raw: Box<dyn RedisConnection>,
    pub replid: RefCell<String>,
}

pub type Info = HashMap<String, String>;

impl Node {
    pub fn new(address: Option<String>) -> Self {
        Self { address, kept: RefCell::default(), opening: Turns::new(1), breaker: Breaker::default() }
    }

    pub fn kept(&self) -> Option<Rc<Connection>> {
        self.kept.borrow().clone()
    }

    pub async fn connection(&self, app: &App) -> Result<Rc<Connection>> {
        let _turn = self.opening.take(&*app.host).await;
        if let Some(kept) = self.kept() {
            return Ok(kept);
        }
        let opened = Rc::new(self.open(app).await?);
        self.kept.replace(Some(opened.clone()));
        Ok(opened)
    }

    pub fn forget(&self, failed: &Rc<Connection>) {
        self.kept.borrow_mut().take_if(|kept| Rc::ptr_eq(kept, failed));
    }

    /// A connection that no other request shares.
    pub async fn open(&self, app: &App) -> Result<Connection> {
        ensure!(self.breaker.allows(&*app.host), "Redis failed a moment ago");
        let opening = async {
            let url = Url::parse(&variable(app, "redis_url").await?).context("redis_url is not a URL")?;
            match &self.address {
                Some(address) => Connection::open(app, at(&url, address)?).await,
                None => discover(app, url).await,
            }
        };
        let Some(outcome) = app.within(DEADLINE_MS, opening).await else {
            self.breaker.report_timeout(&*app.host);
            return Err(anyhow!("Redis did not answer in time"));
        };
        outcome.inspect(|_| self.breaker.report_success()).inspect_err(|_| self.breaker.report_refusal(&*app.host))
    }
}

impl Connection {
    async fn open(app: &App, url: Url) -> Result<Self> {
        let connection = Self { raw: app.host.open_redis(url.as_str()).await?, replid: RefCell::default() };
        let info = connection.read_replid().await?;
        let is = |name: &str, value: &str| info.get(name).is_some_and(|actual| actual == value);
        ensure!(is("role", "master") || is("cluster_enabled", "1"), "Redis is a read-only replica");
        Ok(connection)
    }

    pub async fn read_replid(&self) -> Result<Info> {
        let info = self.info(&["replication".into(), "cluster".into()]).await?;
        self.replid.replace(info.get("master_replid").context("Redis gave no master_replid")?.clone());
        Ok(info)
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
async fn discover(app: &App, url: Url) -> Result<Connection> {
    let sentinels = variable(app, "sentinel_urls").await?;
    if !sentinels.is_empty() {
        let asked: Vec<_> =
            entries(&sentinels).map(|sentinel| Box::pin(through_sentinel(app, sentinel, &url))).collect();
        ensure!(!asked.is_empty(), "sentinel_urls holds no URL");
        return Ok(select_ok(asked).await?.0);
    }
    let others =
        entries(&variable(app, "redis_nodes").await?).map(|address| at(&url, address)).collect::<Result<Vec<_>>>()?;
    let candidates = [url].into_iter().chain(others).map(|url| Box::pin(Connection::open(app, url)));
    Ok(select_ok(candidates).await?.0)
}

async fn through_sentinel(app: &App, sentinel: &str, url: &Url) -> Result<Connection> {
    let question = values!["get-master-addr-by-name", &*variable(app, "sentinel_master").await?];
    let mut master = Fields::from(app.host.open_redis(sentinel).await?.execute("SENTINEL", &question).await?);
    let host = master.read::<Option<String>>()?.context("the sentinel does not know sentinel_master")?;
    Connection::open(app, at(url, &format!("{host}:{}", master.read::<String>()?))?).await
}

async fn variable(app: &App, name: &'static str) -> Result<Rc<str>> {
    app.variable(name).await.map_err(|_| anyhow!("the variable {name} cannot be read"))
}

/// The scheme, credentials and database of `url`, on another server. Redis names an IPv6 host without brackets.
fn at(url: &Url, address: &str) -> Result<Url> {
    let (host, port) = address.rsplit_once(':').with_context(|| format!("{address} is not host:port"))?;
    let mut url = url.clone();
    if !host.is_empty() {
        let host = host.trim_matches(['[', ']']);
        url.set_host(Some(&if host.contains(':') { format!("[{host}]") } else { host.into() }))?;
    }
    url.set_port(Some(port.parse()?)).map_err(|()| anyhow!("redis_url has no host"))?;
    Ok(url)
}
