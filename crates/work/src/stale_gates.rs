//! Keeps a gate from answering once a gate on another Redis has taken its place. Where a drain runs, its sweep does that.

use domain::{
    order::Order,
    problem::{Code, Result},
};
use gate::{Phase, Vouching};
use ledger::sales;

use crate::engine::Engine;

const WAIT_MS: i64 = 25;
const MAX_WAITS: usize = 60;

/// Says that an order does not exist only if the ledger has just vouched for the gate.
///
/// However many ask, a sale costs the ledger a few queries a second.
pub async fn poll(engine: &Engine, sale: &str, id: &str) -> Result<Option<Order>> {
    let gate = engine.gates.of(sale);
    for _ in 0..MAX_WAITS {
        if let Some(order) = gate.poll(id).await? {
            return Ok(Some(order));
        }
        match gate.vouching().await? {
            Vouching::Vouched => return Ok(None),
            Vouching::Ask => return Box::pin(vouch_and_poll(engine, sale, id)).await,
            Vouching::Wait => engine.host.sleep(WAIT_MS).await,
        }
    }
    Err(Code::Recovering.into())
}

async fn vouch_and_poll(engine: &Engine, sale: &str, id: &str) -> Result<Option<Order>> {
    let epoch = engine.ledger.session(async |db| sales::find(db, sale).await).await?.epoch;
    let gate = engine.gates.of(sale);
    if !seal_if_superseded(engine, sale, epoch).await? {
        gate.vouch().await?;
    }
    gate.poll(id).await
}

/// For a Redis at which no drain beats. One caller a second does it, and a failure is no fault of that request.
pub async fn seal_all_if_due(engine: &Engine) {
    let sealed = async {
        if engine.host.runs_workers() && engine.gates.bell.take_sweep().await? {
            for sale in engine.ledger.session(sales::summaries).await? {
                seal_if_superseded(engine, &sale.id, sale.epoch).await?;
            }
        }
        Result::<_>::Ok(())
    };
    if let Err(problem) = sealed.await {
        engine.host.log_failure("looking for stale gates", &problem);
    }
}

/// `epoch` must have been read first, since a recovery moves the gate before the ledger.
async fn seal_if_superseded(engine: &Engine, sale: &str, epoch: i64) -> Result<bool> {
    let gate = engine.gates.of(sale);
    let inspection = gate.inspect(0, None).await?;
    if inspection.is_superseded(epoch) && inspection.phase == Phase::Open {
        gate.shut(Phase::Sealed).await?;
        engine.host.log("warn", "gate_superseded", serde_json::json!({"sale": sale}));
    }
    Ok(inspection.is_superseded(epoch))
}
