//! Payments and cancellations. Those that arrive together share one transaction.

use domain::{
    order::Order,
    problem::{Code, Result},
};
use gate::Caller;
use ledger::{LockedSale, Operations, OrderAction};

use crate::{engine::Engine, reconcile};

pub async fn act(engine: &Engine, sale: &str, action: OrderAction) -> Result<Order> {
    let id = action.order.clone();
    let commit_all = async |actions: Vec<OrderAction>| {
        engine
            .ledger
            .session(async |db| {
                let committed =
                    LockedSale::lock(db, sale).await?.commit(Operations { actions, ..Operations::default() }).await?;
                reconcile::tell_gate(engine, db, &committed).await;
                Ok(committed.answers)
            })
            .await
    };
    match engine.order_actions.ask(engine.host, sale, action, commit_all).await? {
        Err(problem) if problem.code == Code::OrderNotFound => {
            Err(if in_gate(engine, sale, &id).await?.is_some() { Code::OrderPending.into() } else { problem })
        }
        answer => answer,
    }
}

/// For an order that the ledger lacks. A sale whose gate has retired has no pending orders.
pub async fn in_gate(engine: &Engine, sale: &str, id: &str) -> Result<Option<Order>> {
    match engine.gates.of(sale).orders(Caller::Operator, &[id]).await {
        Err(problem) if problem.code == Code::SaleNotFound => Ok(None),
        found => Ok(found?.pop().flatten()),
    }
}
