//! Questions that change nothing.

use std::rc::Rc;

use anyhow::Context;
use domain::{
    order::{Order, Status},
    problem::{Code, Result},
};
use serde::Serialize;
use serde_json::json;

use crate::{
    answer::Verdict,
    gates::{Caller, Gate},
    record,
    scripts::sale::{BUYER_ORDERS, ORDERS, SCAN, SNAPSHOT, TALLIES},
    snapshot::Snapshot,
};

#[derive(Serialize)]
struct OrdersArgs<'a> {
    caller: Caller,
    ids: Vec<&'a str>,
}

impl Gate<'_> {
    pub async fn public_snapshot(self) -> Result<Rc<Snapshot>> {
        self.gates.memory.snapshots.read(self.gates.host, self.sale, self.snapshot(Caller::Buyer)).await
    }

    /// A gate that is recovering gives one too, if it still has the settings.
    pub async fn snapshot(self, caller: Caller) -> Result<Snapshot> {
        let answer = self.run(SNAPSHOT, &json!({"caller": caller})).await?;
        let snapshot = Snapshot::read(&answer).and_then(|snapshot| snapshot.context("the gate has no settings"));
        if answer.verdict == Verdict::Ok {
            return self.intact(snapshot).await;
        }
        // Damage is not judged here, or each reader would start a recovery over before it had mended anything.
        let problem = self.refusal(answer.verdict).await;
        snapshot.ok().filter(|_| problem.code == Code::Recovering).ok_or(problem)
    }

    /// Any buyer's order: the caller checks whose it is.
    pub async fn poll(self, id: &str) -> Result<Option<Order>> {
        let ask = async |ids: Vec<String>| self.orders(Caller::Buyer, &ids).await;
        self.gates.memory.polls.ask(self.gates.host, self.sale, id.into(), ask).await
    }

    pub async fn orders(self, caller: Caller, ids: &[impl AsRef<str>]) -> Result<Vec<Option<Order>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let args = OrdersArgs { caller, ids: ids.iter().map(AsRef::as_ref).collect() };
        let answer = self.ask(ORDERS, &args).await?;
        let (is_leased, deferred_ms, records): (bool, i64, Vec<&[u8]>) = answer.read()?;
        let read = |(id, record): (&str, &[u8])| match record::read_order(id, record, deferred_ms) {
            // The audit must get far enough to name the order.
            Err(_) if record.is_empty() || caller == Caller::Operator => Ok(None),
            order => order.map(Some),
        };
        let orders: Vec<_> = self.intact(args.ids.into_iter().zip(records).map(read).collect()).await?;
        self.ring_if_neglected(is_leased, orders.iter().flatten()).await;
        Ok(orders)
    }

    /// Newest first, with the id at which the next page starts.
    pub async fn orders_of(self, buyer: &str, start: &str, limit: i64) -> Result<(Vec<Order>, Option<String>)> {
        let answer = self.ask(BUYER_ORDERS, &json!({"buyer": buyer, "start": start, "limit": limit})).await?;
        let (is_leased, deferred_ms, next, records): (bool, i64, String, Vec<_>) = answer.read()?;
        let orders = records.into_iter().map(|(id, record)| record::read_order(id, record, deferred_ms));
        let orders: Vec<_> = self.intact(orders.collect()).await?;
        if orders.iter().any(|order| order.buyer != buyer) {
            return Ok((Vec::new(), None));
        }
        self.ring_if_neglected(is_leased, orders.iter()).await;
        Ok((orders, (!next.is_empty()).then_some(next)))
    }

    async fn ring_if_neglected(self, is_leased: bool, mut orders: impl Iterator<Item = &Order>) {
        if !is_leased && orders.any(|order| order.status == Status::Pending) {
            self.ring().await;
        }
    }

    /// Each buyer's units kept and holds lapsed.
    pub async fn tallies(self, buyers: &[&str]) -> Result<Vec<(i64, i64)>> {
        Ok(self.ask(TALLIES, &json!({"buyers": buyers})).await?.read()?)
    }

    /// Starts and ends at the cursor "0". The holds' ends leave outages out.
    pub async fn scan_orders(self, cursor: &str) -> Result<(String, Vec<Order>)> {
        let answer = self.ask(SCAN, &json!({"cursor": cursor})).await?;
        let (next, fields): (String, Vec<&[u8]>) = answer.read()?;
        let orders = fields.as_chunks().0.iter().map(|[id, record]| record::read_order(str::from_utf8(id)?, record, 0));
        Ok((next, self.intact(orders.collect()).await?))
    }
}
