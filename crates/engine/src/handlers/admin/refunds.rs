//! Refunds due, and marking one as made.

use serde::Deserialize;

use crate::{
    handlers::{
        Call, Reply,
        paging::{self, Page},
    },
    ledger::{
        self,
        refunds::{self, RefundStatus},
        sales,
    },
    problem::Result,
};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RefundQuery {
    after: Option<String>,
    limit: Option<i64>,
    status: Option<RefundStatus>,
}

pub async fn list(call: Call) -> Result<Reply> {
    let query: RefundQuery = call.query()?;
    let (after, limit) = (paging::numeric_cursor(query.after.as_deref())?, paging::limit(query.limit)?);
    let rows = ledger::session(call.app, async |db| {
        sales::find(db, &call.sale).await?;
        refunds::list(db, &call.sale, query.status, after.unwrap_or(0), limit + 1).await
    });
    Ok(Reply::json(200, &Page::of(rows.await?, limit, |refund| refund.number.to_string())))
}

pub async fn done(call: Call) -> Result<Reply> {
    let refund = ledger::session(call.app, async |db| {
        sales::find(db, &call.sale).await?;
        refunds::mark_done(db, &call.sale, &call.id).await
    });
    Ok(Reply::json(200, &refund.await?))
}
