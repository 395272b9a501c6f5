//! Refunds due, and marking one as made.

use domain::problem::Result;
use ledger::{
    refunds::{self, Refund, RefundStatus},
    sales,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    paging::{self, Page},
    reply::Reply,
    request::Request,
};

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct RefundQuery {
    after: Option<String>,
    limit: Option<i64>,
    status: Option<RefundStatus>,
}

pub async fn list(request: &Request, query: RefundQuery) -> Result<Reply<Page<Refund>>> {
    let (after, limit) = (paging::numeric_cursor(query.after.as_deref())?, paging::limit(query.limit)?);
    let rows = request.engine.ledger.session(async |db| {
        sales::find(db, &request.sale).await?;
        refunds::list(db, &request.sale, query.status, after.unwrap_or(0), limit + 1).await
    });
    Ok(Reply::json(200, &Page::of(rows.await?, limit, |refund| refund.number.to_string())))
}

pub async fn done(request: &Request) -> Result<Reply<Refund>> {
    let refund = request.engine.ledger.session(async |db| {
        sales::find(db, &request.sale).await?;
        refunds::mark_done(db, &request.sale, &request.id).await
    });
    Ok(Reply::json(200, &refund.await?))
}
