//! Background work for hosts without the Redis trigger, done by the requests that find it due.

use domain::problem::Result;

use crate::{drain, engine::Engine, notify};

const BUDGET_MS: i64 = 1000;

/// Drains the sales for which this request rang. Once a second one request also sweeps, and is told so.
pub async fn drain_if_due(engine: &Engine) -> bool {
    let drained = async {
        let sweeps = engine.gates.bell.take_sweep().await?;
        if sweeps || engine.gates.bell.take_has_rung() {
            drain::round(engine, sweeps, BUDGET_MS).await?;
        }
        Result::<_>::Ok(sweeps)
    };
    drained.await.inspect_err(|problem| engine.host.log_failure("drain", problem)).unwrap_or(false)
}

pub async fn deliver(engine: &Engine) {
    if let Err(problem) = notify::round(engine, BUDGET_MS).await {
        engine.host.log_failure("notify", &problem);
    }
}
