//! Background work for hosts without the Redis trigger, done by the requests that find it due.

use super::{drain, notify};
use crate::{app::App, gate::catalogue, problem::Result};

const BUDGET_MS: i64 = 1000;

/// Drains the sales for which this request rang. Once a second one request also sweeps, and is told so.
pub async fn drain_if_due(app: &'static App) -> bool {
    let drained = async {
        let sweeps = catalogue::take_sweep(app).await?;
        if sweeps || app.gates.has_rung.take() {
            drain::round(app, sweeps, BUDGET_MS).await?;
        }
        Result::<_>::Ok(sweeps)
    };
    drained.await.inspect_err(|problem| app.log_failure("drain", problem)).unwrap_or(false)
}

pub async fn deliver(app: &'static App) {
    if let Err(problem) = notify::round(app, BUDGET_MS).await {
        app.log_failure("notify", &problem);
    }
}
