//! Runs bench/classics, and audits what any design left in MySQL.

use std::path::Path;

use anyhow::Result;

use harness::{api::Api, app::App, free_port, mysql, process::Process, redis_server, root};

pub struct Classics {
    pub api: Api,
    pub process: Process,
    redis_url: String,
    mysql_url: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub orders: i64,
    pub oversold: i64,
    pub repeated_buyers: i64,
}

impl Classics {
    pub async fn start(redis_url: &str, mysql_url: &str, buyer_secret: &str, log: &Path) -> Result<Self> {
        let (mut app, port) = (App::new("", buyer_secret, Some(log)), free_port());
        app.manifest = root("bench/classics/spin.toml");
        // These share no calls, so long-lived instances and their kept connections serve them best.
        app.flags =
            ["--max-instance-reuse-count=10000", "--max-instance-concurrent-reuse-count=128"].map(Into::into).into();
        app.set("redis_url", redis_url).set("mysql_url", format!("{mysql_url}?prefer_socket=false"));
        let (api, process) = (app.api(&[port]), app.spin_up(port, &[]).await?);
        Ok(Self { api, process, redis_url: redis_url.into(), mysql_url: mysql_url.into() })
    }

    pub async fn restock(&self, stock: usize) -> Result<()> {
        let tables = "DROP TABLE IF EXISTS goods, orders; CREATE TABLE goods (stock BIGINT NOT NULL, id INT PRIMARY KEY); \
                      CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, buyer VARCHAR(64) NOT NULL UNIQUE)";
        mysql::run(&self.mysql_url, &format!("{tables}; INSERT INTO goods VALUES ({stock}, 1)")).await?;
        let script = "redis.call('DEL', 'units', 'winners', 'lock') redis.call('SET', 'stock', ARGV[1]) \
                      for _ = 1, ARGV[1] + 0 do redis.call('RPUSH', 'units', 1) end";
        Ok(redis_server::ask(&self.redis_url, &["EVAL", script, "0", &stock.to_string()]).await?)
    }

    pub async fn audit(&self, stock: usize) -> Result<Verdict> {
        audit(&self.mysql_url, "orders", stock).await
    }
}

/// `rows` is a table, with any condition, that has one row for each unit sold.
pub async fn audit(mysql_url: &str, rows: &str, stock: usize) -> Result<Verdict> {
    let counts = mysql::run(mysql_url, &format!("SELECT COUNT(*), COUNT(DISTINCT buyer) FROM {rows}")).await?.remove(0);
    let (orders, buyers): (i64, i64) = (counts[0].parse()?, counts[1].parse()?);
    Ok(Verdict { orders, oversold: (orders - stock as i64).max(0), repeated_buyers: orders - buyers })
}

#[cfg(test)]
mod tests {
    use harness::{
        sale::{Sale, crowd},
        stack::Plan,
    };

    use super::*;

    #[tokio::test]
    async fn each_classic_design_shows_its_nature() {
        let Plan(stack) = Plan::new().await;
        let (redis_url, secret) = (stack.redis.url(), &stack.api.buyer_secret);
        let classics =
            Classics::start(&redis_url, &stack.mysql_url, secret, &stack.folder().join("app.log")).await.unwrap();
        let sale = Sale::draft(&classics.api, "drop", 0);
        let rush = async |design: &str, stock, buyers| {
            classics.restock(stock).await.unwrap();
            let buy = async |buyer| classics.api.request("POST", design).bearer(&sale.buyer(buyer).jwt).await;
            (crowd(buyers, buy).await, classics.audit(stock).await.unwrap())
        };
        let exactly = |orders| Verdict { orders, ..Verdict::default() };

        // The control: if this passed the audit, the audit would prove nothing. One rush may miss the race.
        harness::eventually("an oversold unit", async || rush("/unlocked", 20, 300).await.1.oversold > 0).await;
        for design in ["/for-update", "/list", "/lock"] {
            assert_eq!(rush(design, 20, 300).await.1, exactly(20), "{design}");
        }
        for (design, refusal) in [("/shared-lock", "conflict"), ("/watch", "too_busy")] {
            let (replies, verdict) = rush(design, 150, 150).await;
            let turned_away = replies.iter().filter(|reply| reply.code() == refusal).count();
            assert!(turned_away > 0, "{design}");
            assert_eq!(verdict, exactly(150 - turned_away as i64), "{design}");
        }
        let (replies, verdict) = rush("/floor", 20, 300).await;
        assert_eq!((replies.iter().filter(|reply| reply.status == 202).count(), verdict), (20, exactly(0)));
    }
}
