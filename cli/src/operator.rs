//! Calls the operator's routes on a Spin of the program's own, and puts their answers into words.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use crowd::load::{Target, bearer};
use process::waiting::sleep_ms;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{sync::watch, time::timeout};

use crate::{settings::Settings, spin::Spin, stores};

const PROBE_DEADLINE: Duration = Duration::from_secs(3);

pub struct Operator<'a> {
    pub settings: &'a Settings,
    pub spin_address: SocketAddr,
}

#[derive(Deserialize)]
struct Diagnosis {
    checks: Vec<Check>,
}

#[derive(Deserialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    detail: String,
    fix: Option<String>,
}

#[derive(Deserialize)]
struct Migrated {
    applied: Vec<i64>,
    version: i64,
}

pub async fn doctor(settings: &Settings) -> Result<()> {
    let checks = with_own_spin(settings, async |operator| operator.examine().await).await?;
    for check in &checks {
        println!("{}  {}", if check.ok { "ok  " } else { "FAIL" }, check.in_words());
    }
    let failed = checks.iter().filter(|check| !check.ok).count();
    ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
    Ok(())
}

pub async fn migrate(settings: &Settings) -> Result<()> {
    stores::find_both(settings).await?;
    println!("{}", with_own_spin(settings, async |operator| operator.migrate().await).await?);
    Ok(())
}

/// So the settings are judged as they stand now, whether or not `stampede serve` runs.
async fn with_own_spin<T>(settings: &Settings, work: impl AsyncFnOnce(Operator) -> Result<T>) -> Result<T> {
    let (mut running, spin_address) = Spin::prepare(settings, "")?.start_http().await?;
    tokio::select! {
        biased;
        () = running.end() => bail!("Spin has ended. What it said is above"),
        outcome = work(Operator { settings, spin_address }) => outcome,
    }
}

/// Gives whether any reply came.
pub async fn probe(address: &watch::Receiver<Option<SocketAddr>>, path: &str) -> bool {
    let Some(target) = address.borrow().map(|address| Target::local(address.port())) else { return false };
    let request = target.request("GET", path, "", "");
    timeout(PROBE_DEADLINE, target.connection().send(&request)).await.is_ok_and(|status| status != 0)
}

impl Operator<'_> {
    pub async fn examine(&self) -> Result<Vec<Check>> {
        Ok(self.call::<Diagnosis>("GET", "/doctor").await?.checks)
    }

    pub async fn migrate(&self) -> Result<String> {
        let Migrated { applied, version } = self.call("POST", "/migrate").await.with_context(|| {
            let cure = self.settings.how_to_set("mysql_url");
            format!("cannot migrate. The database must exist, and the account must be allowed into it. {cure}")
        })?;
        Ok(format!("The schema is {} at version {version}.", if applied.is_empty() { "already" } else { "now" }))
    }

    /// Ends when no sale has a claim waiting.
    pub async fn drained(&self) -> Result<()> {
        let mut after = String::new();
        loop {
            let page: Value = self.call("GET", &format!("/sales?limit=100&after={after}")).await?;
            let mut sales = page["data"].as_array().into_iter().flatten();
            match page["next"].as_str() {
                _ if sales.any(|sale| sale["backlog"].as_i64() > Some(0)) => sleep_ms(50).await,
                Some(next) => after = next.into(),
                None => return Ok(()),
            }
        }
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, path: &str) -> Result<T> {
        let (target, credential) = (Target::local(self.spin_address.port()), self.settings.secret("admin_token")?);
        let mut connection = target.connection();
        let status =
            connection.try_send(&target.request(method, &format!("/api/admin{path}"), &bearer(credential), "")).await?;
        ensure!(status == 200, "the app says: {}", connection.json()["detail"].as_str().unwrap_or("nothing"));
        Ok(serde_json::from_slice(connection.body())?)
    }
}

impl Check {
    pub fn in_words(&self) -> String {
        let fix = self.fix.as_ref().map_or_default(|fix| format!(" {fix}"));
        format!("{}: {}{fix}", self.name, self.detail)
    }
}
