//! What becomes of a hold: payment, cancellation, extension and expiry.

use std::collections::HashMap;

use domain::{
    lifecycle::{Canceller, Payment, RefundReason},
    order::{Order, Status},
    problem::{Code, Result},
};

use crate::{
    change::Change,
    orders,
    payments::{Payments, Report},
    refunds::Refund,
    revival::Revival,
};

const EXPIRIES_PER_BATCH: usize = 1024;

pub struct OrderAction {
    pub order: String,
    pub action: Action,
}

pub enum Action {
    Pay(Report),
    Cancel(Canceller),
    Extend { pay_by_ms: i64 },
}

/// What the actions of one transaction share.
struct Desk {
    payments: Payments,
    revival: Revival,
    refunds: Vec<Refund>,
}

/// Gives an answer to each action. One that is refused may still have changed something, such as a refund due.
pub async fn act(change: &mut Change<'_>, actions: &[OrderAction]) -> Result<Vec<Result<Order>>> {
    if actions.is_empty() {
        return Ok(Vec::new());
    }
    let ids: Vec<&str> = actions.iter().map(|asked| asked.order.as_str()).collect();
    let found = orders::with_ids(change.db, &change.sale, &ids).await?;
    let payment_ids = actions.iter().filter_map(|asked| match &asked.action {
        Action::Pay(report) => Some(&report.id),
        _ => None,
    });
    let (payments, revival) = (Payments::read(change, payment_ids).await?, Revival::prepare(change, &found).await?);
    let mut desk = Desk { payments, revival, refunds: Vec::new() };

    let mut orders: HashMap<_, _> = found.into_iter().map(|order| (order.id.clone(), order)).collect();
    let answer = |OrderAction { order, action }: &OrderAction| {
        let order = orders.get_mut(order).ok_or(Code::OrderNotFound)?;
        desk.act(change, order, action).map(|()| order.clone())
    };
    let answers = actions.iter().map(answer).collect();
    desk.payments.write(change).await?;
    for refund in desk.refunds {
        refund.insert(change.db).await?;
        change.announce("refund.due", |_| refund);
    }
    Ok(answers)
}

impl Desk {
    /// A hold that is overdue is still live here. Only the drain knows enough of outages to end one.
    fn act(&mut self, change: &mut Change<'_>, order: &mut Order, action: &Action) -> Result<()> {
        let (before, now_ms) = (order.clone(), change.now_ms);
        let answer = match action {
            Action::Pay(report) => self.pay(change, order, report.for_order(order, now_ms)),
            Action::Cancel(by) => self.cancel(change, order, *by),
            Action::Extend { pay_by_ms } => {
                order.extend(*pay_by_ms, &change.sale.settings, now_ms, |order| self.revival.retake(order))
            }
        };
        self.revival.follow(before.standing(), order);

        if *order != before {
            let news = match order.status {
                Status::Confirmed => Some("extended"),
                status => (status != before.status).then(|| status.into()),
            };
            change.note_as(news, before.standing(), order);
        }
        answer
    }

    fn pay(&mut self, change: &Change<'_>, order: &mut Order, payment: Payment) -> Result<()> {
        if let Some(first_answer) = self.payments.answer(&payment.id, order) {
            return first_answer;
        }
        let outcome = order.pay(&payment, |order| self.revival.retake(order));
        self.payments.add(&payment.id, order, outcome.err());
        outcome.map_err(|reason| {
            self.refunds.push(Refund::due(&change.sale.id, order, payment, reason, change.now_ms));
            reason.problem()
        })
    }

    fn cancel(&mut self, change: &Change<'_>, order: &mut Order, by: Canceller) -> Result<()> {
        let taken = order.payment();
        order.cancel(by)?;
        let refund =
            |payment| Refund::due(&change.sale.id, order, payment, RefundReason::OrderCancelled, change.now_ms);
        self.refunds.extend(taken.map(refund));
        Ok(())
    }
}

/// One batch of them.
pub async fn expire_due(change: &mut Change<'_>, unseen_ms: i64) -> Result<()> {
    let Change { db, sale, now_ms, .. } = &*change;
    let to_ms = sale.clock.expiry_ms(*now_ms, unseen_ms);
    let Some(from_ms) = sale.next_expiry_ms.filter(|from_ms| *from_ms <= to_ms) else { return Ok(()) };
    let due = orders::ending_between(db, sale, from_ms, to_ms, EXPIRIES_PER_BATCH).await?;
    change.sale.next_expiry_ms = match due.get(EXPIRIES_PER_BATCH - 1) {
        Some(last) => last.hold_ends_ms,
        None => orders::first_ending_after(db, sale, to_ms).await?,
    };
    for mut order in due {
        let standing = order.standing();
        order.expire_if_due(to_ms);
        change.note(standing, &mut order);
    }
    Ok(())
}
