//! Payments, cancellations and extensions. Those that arrive together share one transaction.

use domain::{
    order::Order,
    problem::{Code, Result},
};
use gate::Caller;
use ledger::{LockedSale, Operations, OrderAction};

use crate::{engine::Engine, reconcile::Progress, writer};

pub async fn act(engine: &Engine, sale: &str, action: OrderAction) -> Result<Order> {
    let act_together = async |actions: Vec<OrderAction>| act_all(engine, sale, actions).await;
    engine.order_actions.ask(engine.host, sale, action, act_together).await?
}

pub async fn act_all(engine: &Engine, sale: &str, actions: Vec<OrderAction>) -> Result<Vec<Result<Order>>> {
    let ids: Vec<String> = actions.iter().map(|asked| asked.order.clone()).collect();
    let began_ms = engine.host.steady_ms();
    let written = engine.ledger.session(async |db| {
        writer::write(LockedSale::lock(db, sale).await?, Vec::new(), Operations { actions, ..Operations::default() })
            .await
    });
    let written = written.await;
    if written.as_ref().is_err_and(|problem| problem.code.status() == 503) {
        engine.gates.of(sale).note_failure(engine.host.steady_ms() - began_ms).await;
    }
    let written = written?;
    // The change stands whatever happens here, and the drain's sweep makes good a failure.
    match written.publish(engine).await {
        Ok(Progress::Done) => {}
        Ok(Progress::More) => engine.gates.of(sale).ring().await,
        Err(problem) => engine.host.log_failure("updating the gate", &problem),
    }
    let mut answers = written.committed.answers;

    let is_unknown = |answer: &Result<Order>| answer.as_ref().is_err_and(|problem| problem.code == Code::OrderNotFound);
    let (unknown, ids): (Vec<_>, Vec<_>) = answers.iter_mut().zip(ids).filter(|(answer, _)| is_unknown(answer)).unzip();
    let claims = in_gate(engine, sale, &ids).await;
    for (index, answer) in unknown.into_iter().enumerate() {
        match &claims {
            Ok(claims) if claims[index].is_none() => {}
            Ok(_) => *answer = Err(Code::OrderPending.into()),
            Err(problem) => *answer = Err(problem.clone()),
        }
    }
    Ok(answers)
}

/// For orders that the ledger lacks. A sale whose gate has retired has no pending orders.
pub async fn in_gate(engine: &Engine, sale: &str, ids: &[impl AsRef<str>]) -> Result<Vec<Option<Order>>> {
    match engine.gates.of(sale).orders(Caller::Operator, ids).await {
        Err(problem) if problem.code == Code::SaleNotFound => Ok(vec![None; ids.len()]),
        found => found,
    }
}
