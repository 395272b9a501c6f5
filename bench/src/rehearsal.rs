//! The same crowd, sent to an operator's own deployment.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use harness::{now_ms, sale::in_seconds, sleep_ms};
use serde_json::json;
use url::Url;

use crate::{
    crowd::Crowd,
    load::{Load, Target},
    report::{row, table, whole},
};

#[derive(clap::Args)]
pub struct Rehearsal {
    /// The deployment, such as https://sale.example.com
    #[arg(value_parser = origin)]
    url: Url,
    #[arg(long, env = "ADMIN_TOKEN", hide_env_values = true)]
    admin_token: String,
    #[arg(long, env = "BUYER_SECRET", hide_env_values = true)]
    buyer_secret: String,
    #[arg(long, default_value = "100000")]
    buyers: NonZeroUsize,
    #[arg(long, default_value_t = 1000)]
    stock: usize,
    #[arg(long, default_value = "128")]
    connections: NonZeroUsize,
}

fn origin(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("it must start with https:// or http://")?;
    ensure!(url.path() == "/" && url.username().is_empty(), "it must hold no path and no user, only the host");
    Ok(url)
}

pub async fn rehearse(plan: &Rehearsal) -> Result<()> {
    let (target, id) = (Target(plan.url.clone()), format!("rehearsal-{}", now_ms()));
    let crowd = Crowd::new(&target, &id, plan.admin_token.trim(), plan.buyer_secret.trim());
    let operate = async |method: &str, rest: &str, body: &str| {
        let mut connection = target.connection();
        let status = connection
            .try_send(&crowd.admin(method, rest, body))
            .await
            .with_context(|| format!("{} did not answer", plan.url))?;
        ensure!(status < 300, "the deployment answered {status}: {}", String::from_utf8_lossy(connection.body()));
        Ok(connection.json())
    };
    let mut sale = json!({
        "title": "Rehearsal", "currency": "USD", "access": "unlisted", "starts_at": in_seconds(-600.0), "ends_at": in_seconds(3600.0),
        "items": [{"sku": "rehearsal", "name": "Nothing", "price": 0, "stock": plan.stock}],
    });
    operate("PUT", "", &sale.to_string()).await?;
    eprintln!("==> Sending {} buyers to the unlisted sale {id}. Its orders stay, and raise webhooks.", plan.buyers);

    let buyers = plan.buyers.get();
    let measured = crowd.rush(Load::of(buyers).over(plan.connections.get()), &crowd.sign_in(0..buyers)).await;
    while operate("GET", "", "").await?["backlog"] != 0 && measured.started.elapsed().as_secs() < 900 {
        sleep_ms(50).await;
    }
    let seconds = measured.started.elapsed().as_secs_f64();
    sale["ends_at"] = json!(in_seconds(-300.0));
    operate("PUT", "", &sale.to_string()).await?;
    let audit = operate("GET", "/audit", "").await?;

    table("Rehearsal", &["Answers/s", "p50 / p99 ms", "Buyers by last status", "Sold", "Seconds to the last commit"]);
    let (rate, statuses) = (whole(measured.per_second()), format!("{:?}", measured.statuses));
    row(&[&rate, &measured.latencies.summary(), &statuses, &audit["sold"].to_string(), &format!("{seconds:.1}")]);
    ensure!(audit["ok"] == true && audit["pending"] == 0, "the audit is not clean: {audit}");
    ensure!(measured.count(401..=401) == 0, "the deployment does not accept BUYER_SECRET");
    Ok(())
}
