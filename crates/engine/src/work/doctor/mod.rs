//! Checks the set-up, and says how to mend each fault. It names no address and no secret.

mod settings;
mod stores;

use serde::Serialize;

use crate::app::App;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Diagnosis {
    ok: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
    /// Only when the check fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

impl Check {
    fn new(name: &'static str, ok: bool, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, ok, detail: detail.into(), fix: (!ok).then(|| fix.into()) }
    }
}

pub async fn examine(app: &'static App) -> Diagnosis {
    let (redis, mysql) = futures::future::join(stores::redis(app), stores::mysql(app)).await;
    let checks: Vec<Check> = redis.into_iter().chain(mysql).chain(settings::check(app).await).collect();
    Diagnosis { ok: checks.iter().all(|check| check.ok), checks }
}
