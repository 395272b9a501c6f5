//! Where Redis and MySQL are, and whether anything listens there. Only the components speak to them.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use host::list_items;
use process::waiting::sleep_ms;
use tokio::{net::TcpStream, time::timeout};
use url::Url;

use crate::settings::Settings;

/// They may be starting beside this program.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Store {
    title: &'static str,
    variable: &'static str,
    schemes: &'static [&'static str],
    usual_port: u16,
}

pub const REDIS: Store =
    Store { title: "Redis", variable: "redis_url", schemes: &["redis", "rediss"], usual_port: 6379 };
pub const MYSQL: Store = Store { title: "MySQL", variable: "mysql_url", schemes: &["mysql"], usual_port: 3306 };

impl Store {
    pub fn parse(&self, text: &str) -> Result<Url> {
        let url = Url::parse(text.trim()).ok().filter(|url| self.schemes.contains(&url.scheme()) && url.has_host());
        url.with_context(|| {
            let (variable, scheme) = (self.variable, self.schemes[0]);
            format!("{variable} must be {scheme}://user:password@host:port. Percent-encode any @, / or # in a password")
        })
    }

    fn address(&self, url: &Url) -> String {
        format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(self.usual_port))
    }

    async fn find(&self, settings: &Settings, addresses: &[String]) -> Result<()> {
        let started = Instant::now();
        while !join_all(addresses.iter().map(|address| is_listening(address))).await.contains(&true) {
            let (title, addresses, cure) = (self.title, addresses.join(" or "), settings.how_to_set(self.variable));
            ensure!(started.elapsed() < PATIENCE, "{title} does not answer at {addresses}. Start it there. Or: {cure}");
            sleep_ms(200).await;
        }
        Ok(())
    }
}

/// Each node's `host:port`, and `redis_url` as it would read for that node.
pub fn redis_nodes(settings: &Settings) -> Result<Vec<(String, Url)>> {
    let first = REDIS.parse(settings.get("redis_url"))?;
    let mut nodes = vec![(REDIS.address(&first), first.clone())];
    for node in list_items(settings.get("redis_nodes")) {
        nodes.push((node.into(), host::network::at(&first, node).context("redis_nodes must list host:port")?));
    }
    Ok(nodes)
}

pub async fn find_both(settings: &Settings) -> Result<()> {
    let redis: Vec<_> = redis_nodes(settings)?.into_iter().map(|(address, _)| address).collect();
    let mysql = [MYSQL.address(&MYSQL.parse(settings.require("mysql_url")?)?)];
    let found = join_all([REDIS.find(settings, &redis), MYSQL.find(settings, &mysql)]).await;
    let faults: Vec<_> = found.into_iter().filter_map(Result::err).map(|fault| fault.to_string()).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\nerror: "));
    Ok(())
}

pub async fn is_listening(address: &str) -> bool {
    matches!(timeout(Duration::from_secs(2), TcpStream::connect(address)).await, Ok(Ok(_)))
}
