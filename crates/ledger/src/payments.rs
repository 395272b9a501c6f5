//! Every payment that was reported, with the answer that it got. A report that comes again gets the same one.

use std::collections::HashMap;

use domain::{
    lifecycle::{Payment, RefundReason},
    order::Order,
    problem::{Code, Result},
};
use host::{value::Fields, values};

use crate::{change::Change, sql};

/// A payment as the shop tells of it. What it leaves out is taken to be the order's.
pub struct Report {
    pub id: String,
    pub amount: Option<i64>,
    pub currency: Option<String>,
    pub paid_ms: Option<i64>,
}

pub struct Payments(HashMap<String, Verdict>);

struct Verdict {
    order: String,
    refusal: Option<RefundReason>,
    is_new: bool,
}

impl Report {
    pub(crate) fn for_order(&self, order: &Order, now_ms: i64) -> Payment {
        Payment {
            id: self.id.clone(),
            amount: self.amount.unwrap_or(order.amount()),
            currency: self.currency.as_ref().unwrap_or(&order.currency).clone(),
            paid_ms: self.paid_ms.unwrap_or(now_ms),
        }
    }
}

impl Payments {
    pub async fn read(change: &Change<'_>, ids: impl Iterator<Item = &String>) -> Result<Self> {
        let (marks, ids) = sql::list(ids);
        let statement = format!("SELECT id, order_id, refusal FROM stampede_payments WHERE sale = ? AND id IN {marks}");
        let parameters = [values![&change.sale.id], ids].concat();
        let read = |row: &mut Fields| {
            let (id, order) = (row.read()?, row.read()?);
            let refusal = row.read::<Option<String>>()?.map(|refusal| refusal.parse()).transpose()?;
            Ok((id, Verdict { order, refusal, is_new: false }))
        };
        Ok(Self(change.db.query(&statement, parameters, read).await?.into_iter().collect()))
    }

    /// `None` for a payment that is new.
    pub fn answer(&self, id: &str, order: &Order) -> Option<Result<()>> {
        let first = self.0.get(id)?;
        if first.order != order.id {
            let detail = format!("This payment_id was reported for the order {}. Nothing is recorded.", first.order);
            return Some(Err(Code::Conflict.because(detail).at("payment_id")));
        }
        Some(first.refusal.map_or(Ok(()), |refusal| Err(refusal.problem())))
    }

    pub fn add(&mut self, id: &str, order: &Order, refusal: Option<RefundReason>) {
        self.0.insert(id.into(), Verdict { order: order.id.clone(), refusal, is_new: true });
    }

    pub async fn write(self, change: &Change<'_>) -> Result<()> {
        let new = self.0.into_iter().filter(|(_, verdict)| verdict.is_new);
        let rows =
            new.map(|(id, verdict)| values![&change.sale.id, id, verdict.order, verdict.refusal.map(<&str>::from)]);
        sql::insert(change.db, "stampede_payments (sale, id, order_id, refusal)", rows.collect(), "").await
    }
}
