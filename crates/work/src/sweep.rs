//! Finds the work that no bell has announced, and keeps the catalogue true to the ledger.

use std::collections::BTreeSet;

use domain::{problem::Result, time::SECOND_MS};
use futures::future::join_all;
use gate::{Contents, Listing, Phase};
use ledger::sales::{self, Summary};

use crate::engine::Engine;

const GATES_AT_ONCE: usize = 25;
/// Of the busy sales, and as many of all.
const PROOFREAD_AT_ONCE: usize = 8;

pub struct Swept {
    /// Each sale that needs the drain, and in how long.
    pub due: Vec<(String, i64)>,
    /// The few whose turn it is, of all sales and of the busy ones.
    pub to_proofread: BTreeSet<String>,
}

pub async fn sweep(engine: &Engine, horizon_ms: i64) -> Result<Swept> {
    engine.gates.reread_replids().await;
    let summaries = mend_catalogue(engine).await?;
    let (mut due, mut busy) = (Vec::new(), Vec::new());
    for summaries in summaries.chunks(GATES_AT_ONCE) {
        let verdicts = join_all(summaries.iter().map(|sale| is_out_of_step(engine, sale))).await;
        for (sale, verdict) in summaries.iter().zip(verdicts) {
            // One shard that is down must not stop the sales on the others.
            if verdict.inspect_err(|problem| engine.host.log_failure("sweep", problem)).is_ok_and(|is_out| is_out) {
                due.push((sale.id.clone(), 0));
                busy.push(sale.id.clone());
            } else if sale.timed_work_in_ms <= horizon_ms {
                due.push((sale.id.clone(), sale.timed_work_in_ms));
            }
        }
    }
    let next_few = |sales: Vec<String>| {
        let first = (engine.host.now_ms() / SECOND_MS * PROOFREAD_AT_ONCE as i64) % sales.len().max(1) as i64;
        sales.into_iter().cycle().skip(first as usize).take(PROOFREAD_AT_ONCE)
    };
    let all = summaries.into_iter().map(|sale| sale.id).collect();
    Ok(Swept { due, to_proofread: next_few(all).chain(next_few(busy)).collect() })
}

/// Gives the sales that have a gate.
pub async fn mend_catalogue(engine: &Engine) -> Result<Vec<Summary>> {
    // Redis is read first, so a sale that is created meanwhile cannot be taken for one that is gone.
    let known = engine.gates.catalogue.contents().await;
    let summaries = engine.ledger.session(sales::summaries).await?;
    let mended = async {
        let Contents { sales: mut unknown_to_ledger, listed, mark } = known?;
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
        if changes.is_empty() && mark.is_none() {
            return Ok(());
        }
        engine.gates.catalogue.amend(&changes, mark.as_deref()).await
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
    Ok(!is_level || gate.backlog > 0 || gate.failing_since_ms.is_some() || sale.is_contested)
}
