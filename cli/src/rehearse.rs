//! `stampede rehearse`: a crowd for an operator's own deployment.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use crowd::{
    Crowd,
    load::{Load, Target},
};
use jiff::{Timestamp, ToSpan};
use process::waiting::sleep_ms;
use serde_json::json;
use url::Url;

use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Options {
    /// The deployment, such as https://sale.example.com
    #[arg(value_parser = origin)]
    url: Url,
    /// [default: the setting]
    #[arg(long, env = "ADMIN_TOKEN", hide_env_values = true)]
    admin_token: Option<String>,
    /// [default: the setting]
    #[arg(long, env = "BUYER_SECRET", hide_env_values = true)]
    buyer_secret: Option<String>,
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

pub async fn run(settings: &Settings, plan: &Options) -> Result<()> {
    let admin_token = plan.admin_token.as_deref().map_or_else(|| settings.require("admin_token"), Ok)?;
    let buyer_secret = plan.buyer_secret.as_deref().map_or_else(|| settings.require("buyer_secret"), Ok)?;
    let in_minutes = |minutes: i64| format!("{:.0}", Timestamp::now() + minutes.minutes());
    let (target, id) = (Target(plan.url.clone()), format!("rehearsal-{}", Timestamp::now().as_millisecond()));
    let crowd = Crowd::new(&target, &id, admin_token.trim(), buyer_secret.trim());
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
        "title": "Rehearsal", "currency": "USD", "access": "unlisted", "starts_at": in_minutes(-10), "ends_at": in_minutes(60),
        "items": [{"sku": "rehearsal", "name": "Nothing", "price": 0, "stock": plan.stock}],
    });
    operate("PUT", "", &sale.to_string()).await?;
    println!("Sending {} buyers to the unlisted sale {id}. Its orders stay, and raise webhooks.", plan.buyers);

    let buyers = plan.buyers.get();
    let measured = crowd.rush(Load::of(buyers).over(plan.connections.get()), &crowd.sign_in(0..buyers)).await;
    while operate("GET", "", "").await?["backlog"] != 0 && measured.started.elapsed().as_secs() < 900 {
        sleep_ms(50).await;
    }
    let seconds = measured.started.elapsed().as_secs_f64();
    sale["ends_at"] = json!(in_minutes(-5));
    operate("PUT", "", &sale.to_string()).await?;
    let audit = operate("GET", "/audit", "").await?;

    let outcomes = measured.statuses.iter().map(|(status, count)| match status {
        0 => format!("{count} got no answer"),
        _ => format!("{count} got {status}"),
    });
    println!("Buyers         {}", outcomes.collect::<Vec<_>>().join(", "));
    println!("Answered       {:.0} a second", measured.per_second());
    println!("p50 / p99      {} ms", measured.latencies.summary());
    println!("Sold           {} of {}", audit["sold"], plan.stock);
    println!("Last commit    after {seconds:.1} s");
    ensure!(audit["ok"] == true && audit["pending"] == 0, "the audit is not clean: {audit}");
    ensure!(measured.count(401..=401) == 0, "the deployment does not accept buyer_secret");
    Ok(())
}
