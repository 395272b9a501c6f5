//! Finds a gate that reads well and says the wrong thing, and has it built again. It takes no lock and scans no orders.

use domain::{problem::Result, sale::State};
use gate::Caller;
use ledger::sales;

use crate::{audit::books, engine::Engine};

/// The ledger is read after the gate, and its version last. So where the two versions are equal, all is of one moment.
pub async fn proofread(engine: &Engine, sale: &str) -> Result<()> {
    let gate = engine.gates.of(sale);
    let snapshot = gate.snapshot(Caller::Operator).await?;
    if snapshot.state == State::Recovering {
        return Ok(());
    }
    let read = engine.ledger.session(async |db| Ok((sales::units(db, sale).await?, sales::find(db, sale).await?)));
    let (units, sale) = read.await?;
    match books::compare(&sale, &units, &snapshot).first() {
        Some(finding) => Err(gate.condemn(&finding.detail).await),
        None => Ok(()),
    }
}
