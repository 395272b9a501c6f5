//! Finds the work that no bell has announced, and keeps the catalogue true to the ledger.

use std::collections::HashSet;

use domain::problem::Result;
use futures::future::join_all;
use gate::{Listing, Phase};
use ledger::sales::{self, Summary};

use crate::engine::Engine;

const GATES_AT_ONCE: usize = 25;

/// Gives each sale that needs the drain within `horizon_ms`, and in how long.
pub async fn sweep(engine: &Engine, horizon_ms: i64) -> Result<Vec<(String, i64)>> {
    engine.gates.reread_replids().await;
    let summaries = mend_catalogue(engine).await?;
    let mut due = Vec::new();
    for summaries in summaries.chunks(GATES_AT_ONCE) {
        let verdicts = join_all(summaries.iter().map(|sale| is_out_of_step(engine, sale))).await;
        for (sale, verdict) in summaries.iter().zip(verdicts) {
            // One shard that is down must not stop the sales on the others.
            if verdict.inspect_err(|problem| engine.host.log_failure("sweep", problem)).is_ok_and(|is_out| is_out) {
                due.push((sale.id.clone(), 0));
            } else if sale.timed_work_in_ms <= horizon_ms {
                due.push((sale.id.clone(), sale.timed_work_in_ms));
            }
        }
    }
    Ok(due)
}

/// Gives the sales that have a gate.
pub async fn mend_catalogue(engine: &Engine) -> Result<Vec<Summary>> {
    // Redis is read first, so a sale that is created meanwhile cannot be taken for one that is gone.
    let known = async {
        let (is_trusted, all) = engine.gates.catalogue.ids(false, "", None).await?;
        let (_, listed) = engine.gates.catalogue.ids(true, "", None).await?;
        Result::<_>::Ok((is_trusted, HashSet::<String>::from_iter(all), HashSet::<String>::from_iter(listed)))
    };
    let known = known.await;
    let summaries = engine.ledger.session(sales::summaries).await?;
    let mended = async {
        let (is_trusted, mut unknown_to_ledger, listed) = known?;
        let mut changes = Vec::new();
        for sale in &summaries {
            if !unknown_to_ledger.remove(&sale.id) || listed.contains(&sale.id) != sale.is_listed {
                changes.push((sale.id.as_str(), if sale.is_listed { Listing::Listed } else { Listing::Unlisted }));
            }
        }
        for sale in &unknown_to_ledger {
            let gate = engine.gates.of(sale);
            if gate.inspect(0, None).await?.phase != Phase::Missing {
                gate.shut(Phase::Sealed).await?;
            }
            changes.push((sale, Listing::Gone));
        }
        if changes.is_empty() && is_trusted { Ok(()) } else { engine.gates.catalogue.amend(&changes, true).await }
    };
    if let Err(problem) = mended.await {
        engine.host.log_failure("catalogue", &problem);
    }
    Ok(summaries)
}

/// A change that is on its way to the gate at this moment raises a false alarm, which costs one look under the lock.
async fn is_out_of_step(engine: &Engine, sale: &Summary) -> Result<bool> {
    let gate = engine.gates.of(&sale.id).inspect(0, None).await?;
    let is_level = gate.follows(sale.epoch, sale.version) && gate.version == sale.version && gate.phase == Phase::Open;
    Ok(!is_level || gate.backlog > 0)
}
