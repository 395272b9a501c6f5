//! Checks the set-up, and says how to mend each fault. It names no address and no secret.

mod check;
mod settings;
mod stores;

use schemars::JsonSchema;
use serde::Serialize;

use self::check::Check;
use crate::engine::Engine;

#[derive(Serialize, JsonSchema)]
pub struct Diagnosis {
    ok: bool,
    checks: Vec<Check>,
}

pub async fn examine(engine: &Engine) -> Diagnosis {
    let (redis, mysql) = futures::future::join(stores::redis(engine), stores::mysql(engine)).await;
    let checks: Vec<Check> = redis.into_iter().chain(mysql).chain(settings::check(engine).await).collect();
    Diagnosis { ok: checks.iter().all(|check| check.ok), checks }
}
