//! Every move from one status of an order to another. Only an expired hold can come back, and only into free units.

use schemars::JsonSchema;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use crate::{
    check,
    order::{Order, Reason, Standing, Status},
    problem::{Code, Problem, Result},
    sale::{MAX_SECONDS, Settings},
    time::SECOND_MS,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Canceller {
    Buyer,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, EnumString, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RefundReason {
    HoldEnded,
    SecondPayment,
    WrongAmount,
    OrderCancelled,
}

/// Money that the shop has taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Payment {
    pub id: String,
    pub amount: i64,
    pub currency: String,
    pub paid_ms: i64,
}

impl RefundReason {
    /// The answer to a payment that is kept as a refund due.
    pub fn problem(self) -> Problem {
        let (code, cause) = match self {
            Self::HoldEnded | Self::OrderCancelled => (Code::HoldEnded, "The hold had ended"),
            Self::SecondPayment => (Code::Conflict, "The order was already paid"),
            Self::WrongAmount => (Code::Conflict, "The amount or the currency is not the order's"),
        };
        code.because(format!("{cause}, so this payment is recorded as a refund due."))
    }
}

impl Order {
    /// With nothing to pay there is nothing to wait for.
    pub fn confirm(&mut self, sale: &Settings, now_ms: i64) {
        self.hold_until(sale.hold_ms().filter(|_| self.amount() > 0).map(|hold_ms| now_ms + hold_ms), sale);
    }

    fn hold_until(&mut self, pay_by_ms: Option<i64>, sale: &Settings) {
        (self.status, self.reason, self.pay_by_ms) = (Status::Confirmed, None, pay_by_ms);
        self.hold_ends_ms = self.pay_by_ms.map(|pay_by_ms| pay_by_ms + sale.grace_seconds * SECOND_MS);
    }

    pub fn reject(&mut self, reason: Reason) {
        self.status = Status::Rejected;
        self.reason = Some(reason);
    }

    pub fn expire_if_due(&mut self, now_ms: i64) {
        if self.hold_ends_ms.take_if(|ends_ms| *ends_ms <= now_ms).is_some() && self.status == Status::Confirmed {
            self.status = Status::Expired;
        }
    }

    /// `retake` takes an expired order's units again, if it may. A payment that is refused gives why it must go back.
    pub fn pay(&mut self, payment: &Payment, retake: impl FnOnce(&Self) -> bool) -> Result<(), RefundReason> {
        let is_right = payment.amount == self.amount() && payment.currency == self.currency;
        match self.status {
            Status::Expired if !self.may_return() => return Err(RefundReason::HoldEnded),
            Status::Confirmed | Status::Expired if !is_right => return Err(RefundReason::WrongAmount),
            Status::Expired if !retake(self) => {
                self.reason = Some(Reason::PaidTooLate);
                return Err(RefundReason::HoldEnded);
            }
            Status::Confirmed | Status::Expired => (self.status, self.reason) = (Status::Paid, None),
            Status::Paid => return Err(RefundReason::SecondPayment),
            _ => return Err(RefundReason::HoldEnded),
        }
        self.hold_ends_ms = None;
        self.paid_ms = Some(payment.paid_ms);
        self.payment_id = Some(payment.id.clone());
        Ok(())
    }

    fn may_return(&self) -> bool {
        self.status == Status::Expired && self.reason != Some(Reason::CancelledByOperator)
    }

    /// The payment that the shop keeps for this order.
    pub fn payment(&self) -> Option<Payment> {
        let id = self.payment_id.clone().filter(|_| self.status == Status::Paid)?;
        Some(Payment { id, amount: self.amount(), currency: self.currency.clone(), paid_ms: self.paid_ms? })
    }

    pub fn extend(
        &mut self,
        pay_by_ms: i64,
        sale: &Settings,
        now_ms: i64,
        retake: impl FnOnce(&Self) -> bool,
    ) -> Result<()> {
        if self.standing() == Standing::Held && self.pay_by_ms == Some(pay_by_ms) {
            return Ok(());
        }
        let is_in_range = (1..=MAX_SECONDS * SECOND_MS).contains(&(pay_by_ms - now_ms));
        check::that(is_in_range, "pay_by", &format!("must be in the future, by at most {MAX_SECONDS} seconds"))?;
        match self.standing() {
            Standing::Sold => return Err(Code::Conflict.because("The order is paid or final, so it has no hold.")),
            Standing::Held => {}
            _ if !self.may_return() => return Err(Code::HoldEnded.into()),
            _ => retake(self)
                .ok_or_else(|| Code::HoldEnded.because("The hold has ended, and its units cannot be had again."))?,
        }
        self.hold_until(Some(pay_by_ms), sale);
        Ok(())
    }

    pub fn cancel(&mut self, by: Canceller) -> Result<()> {
        self.reason = Some(match (self.standing(), by) {
            (Standing::Pending, _) => return Err(Code::OrderPending.into()),
            (Standing::Held, Canceller::Buyer) => Reason::CancelledByBuyer,
            (Standing::Held | Standing::Sold, Canceller::Operator) => Reason::CancelledByOperator,
            (Standing::Sold, Canceller::Buyer) => {
                return Err(Code::Conflict.because("The order is paid or final, so only the shop can cancel it."));
            }
            (_, Canceller::Buyer) if self.status != Status::Cancelled => return Err(Code::HoldEnded.into()),
            (Standing::Lapsed | Standing::Void, _) => {
                // It stays expired, but no late payment brings it back.
                if self.may_return() {
                    self.reason = Some(Reason::CancelledByOperator);
                }
                return Ok(());
            }
        });
        self.status = Status::Cancelled;
        self.hold_ends_ms = None;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::sale;

    fn terms() -> Settings {
        sale::tests::with(&json!({"hold_seconds": 10, "grace_seconds": 5})).unwrap()
    }

    fn hold_at(now_ms: i64) -> Order {
        let mut order = Order { quantity: 2, price: 50, currency: "CNY".into(), ..Order::default() };
        order.confirm(&terms(), 0);
        order.expire_if_due(now_ms);
        order
    }

    fn payment(amount: i64, currency: &str) -> Payment {
        Payment { id: "p".into(), amount, currency: currency.into(), paid_ms: 0 }
    }

    #[test]
    fn a_payment_is_taken_until_the_grace_ends_and_then_only_for_free_units() {
        assert_eq!(hold_at(0).pay_by_ms, Some(10_000));
        assert_eq!(hold_at(14_999).pay(&payment(100, "CNY"), |_| false), Ok(()));
        assert_eq!(hold_at(15_000).pay(&payment(100, "CNY"), |_| false), Err(RefundReason::HoldEnded));
        assert_eq!(hold_at(15_000).pay(&payment(100, "CNY"), |_| true), Ok(()));
        for wrong in [payment(99, "CNY"), payment(100, "JPY")] {
            assert_eq!(hold_at(15_000).pay(&wrong, |_| panic!("it takes no units")), Err(RefundReason::WrongAmount));
        }
    }

    proptest! {
        #[test]
        fn units_come_back_only_when_they_are_retaken(steps in prop::collection::vec((0..5, 0..9000_i64, any::<bool>()), 1..12)) {
            let (mut order, mut now_ms, mut payments_taken, terms) = (hold_at(0), 0, 0, terms());
            for (action, pause_ms, are_free) in steps {
                now_ms += pause_ms;
                order.expire_if_due(now_ms);
                let (before, mut were_retaken) = (order.clone(), false);
                let retake = |_: &Order| {
                    were_retaken = are_free;
                    are_free
                };
                match action {
                    0 => payments_taken += i32::from(order.pay(&payment(100, "CNY"), retake).is_ok()),
                    1 => drop(order.cancel(Canceller::Buyer)),
                    2 => drop(order.cancel(Canceller::Operator)),
                    3 => drop(order.extend(now_ms + 1000, &terms, now_ms, retake)),
                    _ => {}
                }
                prop_assert_eq!(order.standing().keeps_units() && !before.standing().keeps_units(), were_retaken);
                let was_cancelled = before.status == Status::Cancelled || before.reason == Some(Reason::CancelledByOperator);
                prop_assert!(!was_cancelled || before == order);
                prop_assert_eq!(order.hold_ends_ms.is_some_and(|ends_ms| ends_ms > now_ms), order.status == Status::Confirmed);
                prop_assert!(payments_taken <= 1);
            }
        }
    }
}
