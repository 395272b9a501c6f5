//! Finds the work that no bell has announced, and keeps the catalogue true to the ledger.

use std::collections::HashSet;

use futures::future::join_all;

use crate::{
    app::App,
    gate::{
        Gate, Phase,
        catalogue::{self, Listing},
    },
    ledger::{self, sales, sales::Summary},
    problem::Result,
};

const GATES_AT_ONCE: usize = 25;

/// Gives each sale that needs the drain within `horizon_ms`, and in how long.
pub async fn sweep(app: &'static App, horizon_ms: i64) -> Result<Vec<(String, i64)>> {
    app.redis.reread_replids(app).await;
    let summaries = mend_catalogue(app).await?;
    let mut due = Vec::new();
    for summaries in summaries.chunks(GATES_AT_ONCE) {
        let verdicts = join_all(summaries.iter().map(|sale| is_out_of_step(app, sale))).await;
        for (sale, verdict) in summaries.iter().zip(verdicts) {
            // One shard that is down must not stop the sales on the others.
            if verdict.inspect_err(|problem| app.log_failure("sweep", problem)).is_ok_and(|is_out| is_out) {
                due.push((sale.id.clone(), 0));
            } else if sale.chore_in_ms <= horizon_ms {
                due.push((sale.id.clone(), sale.chore_in_ms));
            }
        }
    }
    Ok(due)
}

/// Gives the sales that have a gate.
pub async fn mend_catalogue(app: &'static App) -> Result<Vec<Summary>> {
    // Redis is read first, so a sale that is created meanwhile cannot be taken for one that is gone.
    let known = async {
        let (is_trusted, all) = catalogue::ids(app, false, "", None).await?;
        let (_, listed) = catalogue::ids(app, true, "", None).await?;
        Result::<_>::Ok((is_trusted, HashSet::<String>::from_iter(all), HashSet::<String>::from_iter(listed)))
    };
    let known = known.await;
    let summaries = ledger::session(app, sales::summaries).await?;
    let mended = async {
        let (is_trusted, mut unknown_to_ledger, listed) = known?;
        let mut changes = Vec::new();
        for sale in &summaries {
            if !unknown_to_ledger.remove(&sale.id) || listed.contains(&sale.id) != sale.is_listed {
                changes.push((sale.id.as_str(), if sale.is_listed { Listing::Listed } else { Listing::Unlisted }));
            }
        }
        for sale in &unknown_to_ledger {
            let gate = Gate { app, sale };
            if gate.inspect(0, None).await?.phase != Phase::Missing {
                gate.shut(Phase::Sealed).await?;
            }
            changes.push((sale, Listing::Gone));
        }
        if changes.is_empty() && is_trusted { Ok(()) } else { catalogue::amend(app, &changes, true).await }
    };
    if let Err(problem) = mended.await {
        app.log_failure("catalogue", &problem);
    }
    Ok(summaries)
}

/// A change that is on its way to the gate at this moment raises a false alarm, which costs one look under the lock.
async fn is_out_of_step(app: &App, sale: &Summary) -> Result<bool> {
    let gate = Gate { app, sale: &sale.id }.inspect(0, None).await?;
    let is_level = gate.follows(sale.epoch, sale.version) && gate.version == sale.version && gate.phase == Phase::Open;
    Ok(!is_level || gate.backlog > 0)
}
