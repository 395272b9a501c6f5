//! The shop's word on an order: it is paid, cancelled, or given more time.

use domain::{
    check,
    lifecycle::Canceller,
    order::{OrderView, is_derived_id},
    problem::{Code, Result},
    sale::MAX_AMOUNT,
    time::Time,
    whole,
};
use ledger::{Action, OrderAction, Report};
use schemars::JsonSchema;
use serde::Deserialize;
use work::order_actions;

use crate::{
    answers::{self, Answers},
    reply::Reply,
    request::Request,
};

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Payment {
    /// Needed in a list of payments. Elsewhere it must be the order in the path.
    order: Option<String>,
    payment_id: String,
    /// In minor units. Left out, it is taken to be right.
    #[serde(default, deserialize_with = "whole::read")]
    amount: Option<i64>,
    /// Left out, it is taken to be right.
    currency: Option<String>,
    /// The order keeps it. It decides nothing.
    paid_at: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Payments {
    payments: Vec<Payment>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Extension {
    pay_by: Time,
}

impl Payment {
    fn action(self) -> Result<Action> {
        check::outside_id("payment_id", &self.payment_id)?;
        check::number("amount", self.amount.unwrap_or(0), 0..=MAX_AMOUNT)?;
        let currency = self.currency.map(|code| code.trim().to_uppercase());
        let is_code = |code: &String| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase());
        check::that(currency.as_ref().is_none_or(is_code), "currency", "must be three letters, such as CNY")?;
        let paid_ms = self.paid_at.map(|time| time.0);
        Ok(Action::Pay(Report { id: self.payment_id, amount: self.amount, currency, paid_ms }))
    }

    fn for_its_order(mut self) -> Result<OrderAction> {
        check::that(self.order.is_some(), "order", "is needed")?;
        let order = self.order.take().filter(|id| is_derived_id(id)).ok_or(Code::OrderNotFound)?;
        Ok(OrderAction { order, action: self.action()? })
    }
}

pub async fn pay(request: &Request, payment: Payment) -> Result<Reply<OrderView>> {
    check::that(payment.order.as_ref().is_none_or(|id| *id == request.id), "order", "is not the order in the path")?;
    act(request, payment.action()?).await
}

pub async fn pay_all(request: &Request, Payments { payments }: Payments) -> Result<Reply<Answers>> {
    let act_all = async |actions| order_actions::act_all(request.engine, &request.sale, actions).await;
    answers::each(&request.sale, "payments", payments.into_iter().map(Payment::for_its_order), act_all).await
}

pub async fn cancel(request: &Request) -> Result<Reply<OrderView>> {
    act(request, Action::Cancel(Canceller::Operator)).await
}

pub async fn extend(request: &Request, Extension { pay_by }: Extension) -> Result<Reply<OrderView>> {
    act(request, Action::Extend { pay_by_ms: pay_by.0 }).await
}

async fn act(request: &Request, action: Action) -> Result<Reply<OrderView>> {
    let action = OrderAction { order: request.order_id()?.into(), action };
    Ok(Reply::json(200, &order_actions::act(request.engine, &request.sale, action).await?.view(&request.sale)))
}
