//! Deletes a sale from both stores.

use domain::problem::{Code, Problem, Result};
use gate::Listing;
use ledger::{LockedSale, removal, sales::Sale};
use serde_json::json;

use crate::engine::Engine;

/// The gate goes first, under the lock. If the rows then stay, the drain builds it again.
pub async fn remove(engine: &Engine, sale: &str, force: bool, check: impl FnOnce(&Sale) -> Result<()>) -> Result<()> {
    let removed = engine.ledger.session(async |db| {
        let locked = LockedSale::lock(db, sale).await?;
        check(&locked.sale)?;
        if !force && let Some(obligation) = removal::first_obligation(&locked).await? {
            return Err(still_has(obligation));
        }
        if !engine.gates.of(sale).remove(force).await? {
            return Err(still_has("an order or a place that is pending"));
        }
        removal::commit(locked).await.map_err(Problem::after_a_change)
    });
    removed.await?;
    engine.host.log("info", "sale_deleted", json!({"sale": sale, "force": force}));
    // The drain's sweep makes good a failure.
    if let Err(problem) = engine.gates.catalogue.amend(&[(sale, Listing::Gone)], None).await {
        engine.host.log_failure("catalogue", &problem);
    }
    Ok(())
}

fn still_has(obligation: &str) -> Problem {
    Code::Conflict.because(format!("The sale has {obligation}. To delete it all the same, add ?force=true."))
}
