//! Every move from one status of an order to another. A hold ends once: paid, cancelled or expired.

use schemars::JsonSchema;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use crate::{
    order::{Order, Reason, Standing, Status},
    problem::{Code, Problem, Result},
    sale::Settings,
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

impl RefundReason {
    /// The answer to a payment that is kept as a refund due.
    pub fn problem(self) -> Problem {
        let (code, cause) = match self {
            Self::HoldEnded | Self::OrderCancelled => (Code::HoldEnded, "The hold had ended"),
            Self::SecondPayment => (Code::Conflict, "The order was already paid"),
            Self::WrongAmount => (Code::Conflict, "The amount is not the order's"),
        };
        code.because(format!("{cause}, so this payment is recorded as a refund due."))
    }
}

impl Order {
    /// With nothing to pay there is nothing to wait for.
    pub fn confirm(&mut self, sale: &Settings, now_ms: i64) {
        self.status = Status::Confirmed;
        self.pay_by_ms = sale.hold_ms().filter(|_| self.amount() > 0).map(|hold_ms| now_ms + hold_ms);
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

    /// A payment that cannot be taken gives the reason why it must go back.
    pub fn pay(&mut self, payment_id: &str, amount: i64, now_ms: i64) -> Result<(), RefundReason> {
        self.expire_if_due(now_ms);
        match self.status {
            Status::Confirmed if amount != self.amount() => return Err(RefundReason::WrongAmount),
            Status::Confirmed => self.status = Status::Paid,
            Status::Paid => return Err(RefundReason::SecondPayment),
            _ => return Err(RefundReason::HoldEnded),
        }
        self.hold_ends_ms = None;
        self.paid_ms = Some(now_ms);
        self.payment_id = Some(payment_id.into());
        Ok(())
    }

    pub fn cancel(&mut self, by: Canceller, now_ms: i64) -> Result<()> {
        self.expire_if_due(now_ms);
        self.reason = Some(match (self.standing(), by) {
            (Standing::Pending, _) => return Err(Code::OrderPending.into()),
            (Standing::Held, Canceller::Buyer) => Reason::CancelledByBuyer,
            (Standing::Held | Standing::Sold, Canceller::Operator) => Reason::CancelledByOperator,
            (Standing::Sold, Canceller::Buyer) => {
                return Err(Code::Conflict.because("The order is paid or final, so only the shop can cancel it."));
            }
            (_, Canceller::Buyer) if self.status != Status::Cancelled => return Err(Code::HoldEnded.into()),
            (Standing::Lapsed | Standing::Void, _) => return Ok(()),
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

    fn hold() -> Order {
        let mut order = Order { quantity: 2, price: 50, ..Order::default() };
        order.confirm(&sale::tests::with(&json!({"hold_seconds": 10, "grace_seconds": 5})).unwrap(), 0);
        order
    }

    #[test]
    fn a_payment_is_taken_until_the_grace_ends() {
        assert_eq!(hold().pay_by_ms, Some(10_000));
        assert_eq!(hold().pay("p", 100, 14_999), Ok(()));
        assert_eq!(hold().pay("p", 100, 15_000), Err(RefundReason::HoldEnded));
        assert_eq!(hold().pay("p", 99, 0), Err(RefundReason::WrongAmount));
    }

    proptest! {
        #[test]
        fn a_hold_ends_once(steps in prop::collection::vec((0..4, 0..6000_i64), 1..12)) {
            let (mut order, mut now_ms, mut payments_taken) = (hold(), 0, 0);
            for (action, pause_ms) in steps {
                now_ms += pause_ms;
                let before = order.status;
                match action {
                    0 => payments_taken += i32::from(order.pay("p", 100, now_ms).is_ok()),
                    1 => drop(order.cancel(Canceller::Buyer, now_ms)),
                    2 => drop(order.cancel(Canceller::Operator, now_ms)),
                    _ => order.expire_if_due(now_ms),
                }
                let refunded = (before, order.status, action) == (Status::Paid, Status::Cancelled, 2);
                prop_assert!(before == order.status || before == Status::Confirmed || refunded);
                prop_assert_eq!(order.hold_ends_ms.is_some(), order.status == Status::Confirmed);
                prop_assert!(now_ms < 15_000 || order.status != Status::Confirmed);
                prop_assert!(payments_taken <= 1);
            }
        }
    }
}
