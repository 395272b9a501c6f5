//! Reading orders from the ledger, and reporting their payments and cancellations.

use serde::Deserialize;

use super::export;
use crate::{
    domain::{
        check,
        lifecycle::Canceller,
        order::Status,
        sale::{MAX_PRICE, MAX_QUANTITY},
    },
    handlers::{
        Call, Reply,
        paging::{self, Page},
    },
    ledger::{
        self, Action, Settlement,
        orders::{self, Filter, Sort},
        sales,
    },
    problem::{Code, Result},
    work::settle,
};

const MAX_BODY_BYTES: usize = 4096;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct OrderQuery {
    after: Option<String>,
    limit: Option<i64>,
    status: Option<Status>,
    buyer: Option<String>,
    /// Only orders with a higher version, in the order of their versions.
    changed_after: Option<i64>,
    /// Newest first.
    #[serde(default)]
    reverse: bool,
    format: Option<Format>,
}

#[derive(Deserialize, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    /// Every order that matches, in one file.
    Csv,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Payment {
    payment_id: String,
    /// In minor units. Left out, it is taken to be right.
    amount: Option<i64>,
}

pub async fn list(call: Call) -> Result<Reply> {
    let query: OrderQuery = call.query()?;
    check::that(!query.reverse || query.changed_after.is_none(), "reverse", "does not go with changed_after")?;
    let sort = match query.changed_after {
        Some(_) => Sort::Version,
        None if query.reverse => Sort::Newest,
        None => Sort::Oldest,
    };
    let (after, limit) = (paging::numeric_cursor(query.after.as_deref())?, paging::limit(query.limit)?);
    let filter = Filter { status: query.status, buyer: query.buyer, sort, after: after.max(query.changed_after) };
    if query.format == Some(Format::Csv) {
        return export::csv(&call, filter).await;
    }
    let rows = ledger::session(call.app, async |db| {
        sales::find(db, &call.sale).await?;
        db.allow_scans();
        orders::list(db, &call.sale, &filter, limit + 1).await
    });
    let page = Page::of(rows.await?, limit, |order| filter.cursor(order).to_string());
    Ok(Reply::json(200, &page.map(|order| order.view(&call.sale))))
}

pub async fn show(call: Call) -> Result<Reply> {
    let row = ledger::session(call.app, async |db| {
        sales::find(db, &call.sale).await?;
        Ok(orders::with_ids(db, &call.sale, &[call.order_id()?]).await?.pop())
    });
    let order = match row.await? {
        Some(row) => row,
        None => settle::in_gate(call.app, &call.sale, &call.id).await?.ok_or(Code::OrderNotFound)?,
    };
    Ok(Reply::json(200, &order.view(&call.sale)))
}

pub async fn pay(call: Call) -> Result<Reply> {
    let Payment { payment_id, amount } = check::json(&call.body(MAX_BODY_BYTES).await?)?;
    check::outside_id("payment_id", &payment_id)?;
    check::number("amount", amount.unwrap_or(0), 0..=MAX_PRICE * MAX_QUANTITY)?;
    act(&call, Action::Pay { payment_id, amount }).await
}

pub async fn cancel(call: Call) -> Result<Reply> {
    act(&call, Action::Cancel(Canceller::Operator)).await
}

async fn act(call: &Call, action: Action) -> Result<Reply> {
    let order = settle::settle(call.app, &call.sale, Settlement { order: call.order_id()?.into(), action }).await?;
    Ok(Reply::json(200, &order.view(&call.sale)))
}
