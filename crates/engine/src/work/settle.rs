//! Payments and cancellations. Those that arrive together share one transaction.

use super::reconcile;
use crate::{
    app::App,
    domain::order::Order,
    gate::{Caller, Gate},
    ledger::{self, Change, Settlement},
    problem::{Code, Result},
};

pub async fn settle(app: &'static App, sale: &str, settlement: Settlement) -> Result<Order> {
    let id = settlement.order.clone();
    let ask = async |settlements: Vec<Settlement>| {
        ledger::session(app, async |db| {
            let mut change = Change::begin(db, sale).await?;
            let answers = change.settle(&settlements).await?;
            reconcile::tell_gate(db, &change.commit().await?).await;
            Ok(answers)
        })
        .await
    };
    match app.settlements.ask(&*app.host, sale, settlement, ask).await? {
        Err(problem) if problem.code == Code::OrderNotFound => {
            Err(if in_gate(app, sale, &id).await?.is_some() { Code::OrderPending.into() } else { problem })
        }
        answer => answer,
    }
}

/// For an order that the ledger lacks. A sale whose gate has retired has no pending orders.
pub async fn in_gate(app: &App, sale: &str, id: &str) -> Result<Option<Order>> {
    match (Gate { app, sale }).orders(Caller::Operator, &[id]).await {
        Err(problem) if problem.code == Code::SaleNotFound => Ok(None),
        found => Ok(found?.pop().flatten()),
    }
}
