//! Reading orders from the ledger.

use domain::{
    check,
    order::{OrderView, Status},
    problem::{Code, Result},
};
use ledger::{
    orders::{self, Filter, Sort},
    sales,
};
use schemars::JsonSchema;
use serde::Deserialize;
use work::order_actions;

use super::export;
use crate::{
    paging::{self, Page},
    reply::Reply,
    request::Request,
};

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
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

#[derive(Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    /// Every order that matches, in one file.
    Csv,
}

pub async fn list(request: &Request, query: OrderQuery) -> Result<Reply<Page<OrderView>>> {
    check::that(!query.reverse || query.changed_after.is_none(), "reverse", "does not go with changed_after")?;
    let sort = match query.changed_after {
        Some(_) => Sort::Version,
        None if query.reverse => Sort::Newest,
        None => Sort::Oldest,
    };
    let (after, limit) = (paging::numeric_cursor(query.after.as_deref())?, paging::limit(query.limit)?);
    let filter = Filter { status: query.status, buyer: query.buyer, sort, after: after.max(query.changed_after) };
    if query.format == Some(Format::Csv) {
        return export::csv(request, filter).await;
    }
    let rows = request.engine.ledger.session(async |db| {
        let sale = sales::find(db, &request.sale).await?;
        db.allow_scans();
        orders::list(db, &sale, &filter, limit + 1).await
    });
    let page = Page::of(rows.await?, limit, |order| filter.cursor(order).to_string());
    Ok(Reply::json(200, &page.map(|order| order.view(&request.sale))))
}

pub async fn show(request: &Request) -> Result<Reply<OrderView>> {
    let row = request.engine.ledger.session(async |db| {
        let sale = sales::find(db, &request.sale).await?;
        Ok(orders::with_ids(db, &sale, &[request.order_id()?]).await?.pop())
    });
    let order = match row.await? {
        Some(row) => row,
        None => order_actions::in_gate(request.engine, &request.sale, &[&request.id])
            .await?
            .pop()
            .flatten()
            .ok_or(Code::OrderNotFound)?,
    };
    Ok(Reply::json(200, &order.view(&request.sale)))
}
