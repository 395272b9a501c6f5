//! The ends of a hold: payment, cancellation and expiry.

use std::collections::HashMap;

use domain::{
    lifecycle::{Canceller, RefundReason},
    order::{Order, Status},
    problem::{Code, Result},
};
use host::{value::Fields, values};

use crate::{change::Change, orders, refunds::Refund, sql};

const EXPIRIES_PER_BATCH: usize = 1024;

pub struct OrderAction {
    pub order: String,
    pub action: Action,
}

pub enum Action {
    Pay { payment_id: String, amount: Option<i64> },
    Cancel(Canceller),
}

/// A reported payment, and the answer that it got.
#[derive(Clone)]
struct Payment {
    order: String,
    refusal: Option<RefundReason>,
    is_new: bool,
}

/// Gives an answer to each action. One that is refused may still have changed something, such as a refund due.
pub async fn act(change: &mut Change<'_>, actions: &[OrderAction]) -> Result<Vec<Result<Order>>> {
    if actions.is_empty() {
        return Ok(Vec::new());
    }
    let ids: Vec<&str> = actions.iter().map(|asked| asked.order.as_str()).collect();
    let found = orders::with_ids(change.db, &change.sale.id, &ids).await?;
    let mut orders: HashMap<_, _> = found.into_iter().map(|order| (order.id.clone(), order)).collect();
    let mut payments = known_payments(change, actions).await?;
    let (mut answers, mut refunds) = (Vec::new(), Vec::new());
    for OrderAction { order, action } in actions {
        let Some(order) = orders.get_mut(order) else {
            answers.push(Err(Code::OrderNotFound.into()));
            continue;
        };
        let (status, standing) = (order.status, order.standing());
        let (answer, refund) = match action {
            Action::Pay { payment_id, amount } => pay(order, payment_id, *amount, change.now_ms, &mut payments),
            Action::Cancel(by) => cancel(order, *by, change.now_ms),
        };
        if order.status != status {
            change.note(standing, order);
        }
        refunds.extend(refund.map(|(payment_id, amount, reason)| {
            Refund::due(&change.sale.id, order, payment_id, amount, reason, change.now_ms)
        }));
        answers.push(answer.map(|()| order.clone()));
    }
    insert_payments(change, payments).await?;
    for refund in refunds {
        refund.insert(change.db).await?;
        change.announce("refund.due", |_| refund);
    }
    Ok(answers)
}

/// One batch of them.
pub async fn expire_due(change: &mut Change<'_>) -> Result<()> {
    let Some(from_ms) = change.sale.next_expiry_ms.filter(|_| change.sale.has_holds_due(change.now_ms)) else {
        return Ok(());
    };
    let due = orders::ending_between(change.db, &change.sale.id, from_ms, change.now_ms, EXPIRIES_PER_BATCH).await?;
    change.sale.next_expiry_ms = match due.get(EXPIRIES_PER_BATCH - 1) {
        Some(last) => last.hold_ends_ms,
        None => {
            let statement = "SELECT MIN(hold_ends_ms) FROM stampede_orders WHERE sale = ? AND hold_ends_ms > ?";
            change.db.number(statement, values![&change.sale.id, change.now_ms]).await?
        }
    };
    for mut order in due {
        let standing = order.standing();
        order.expire_if_due(change.now_ms);
        change.note(standing, &mut order);
    }
    Ok(())
}

async fn known_payments(change: &Change<'_>, actions: &[OrderAction]) -> Result<HashMap<String, Payment>> {
    let (marks, ids) = sql::list(actions.iter().filter_map(|asked| match &asked.action {
        Action::Pay { payment_id, .. } => Some(payment_id),
        Action::Cancel(_) => None,
    }));
    let statement = format!("SELECT id, order_id, refusal FROM stampede_payments WHERE sale = ? AND id IN {marks}");
    let parameters = [values![&change.sale.id], ids].concat();
    let read = |row: &mut Fields| {
        let (id, order) = (row.read()?, row.read()?);
        let refusal = row.read::<Option<String>>()?.map(|refusal| refusal.parse()).transpose()?;
        Ok((id, Payment { order, refusal, is_new: false }))
    };
    Ok(change.db.query(&statement, parameters, read).await?.into_iter().collect())
}

async fn insert_payments(change: &Change<'_>, mut payments: HashMap<String, Payment>) -> Result<()> {
    payments.retain(|_, payment| payment.is_new);
    let row = |(id, payment): (String, Payment)| {
        values![&change.sale.id, id, payment.order, payment.refusal.map(<&str>::from)]
    };
    sql::insert(
        change.db,
        "stampede_payments (sale, id, order_id, refusal)",
        payments.into_iter().map(row).collect(),
        "",
    )
    .await
}

/// The answer, and the payment, amount and reason of a refund that is now due.
type Outcome = (Result<()>, Option<(String, i64, RefundReason)>);

fn pay(
    order: &mut Order,
    id: &str,
    amount: Option<i64>,
    now_ms: i64,
    payments: &mut HashMap<String, Payment>,
) -> Outcome {
    let answer = |refusal: Option<RefundReason>| refusal.map_or(Ok(()), |refusal| Err(refusal.problem()));
    match payments.get(id) {
        Some(first) if first.order == order.id => (answer(first.refusal), None),
        Some(first) => {
            let detail = format!("This payment_id was reported for the order {}. Nothing is recorded.", first.order);
            (Err(Code::Conflict.because(detail).at("payment_id")), None)
        }
        None => {
            let amount = amount.unwrap_or(order.amount());
            let refusal = order.pay(id, amount, now_ms).err();
            payments.insert(id.into(), Payment { order: order.id.clone(), refusal, is_new: true });
            (answer(refusal), refusal.map(|reason| (id.into(), amount, reason)))
        }
    }
}

fn cancel(order: &mut Order, by: Canceller, now_ms: i64) -> Outcome {
    let was_paid = order.status == Status::Paid;
    let answer = order.cancel(by, now_ms);
    let payment_id = order.payment_id.clone().filter(|_| was_paid && answer.is_ok());
    (answer, payment_id.map(|payment_id| (payment_id, order.amount(), RefundReason::OrderCancelled)))
}
