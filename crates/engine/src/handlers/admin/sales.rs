//! Creating, reading, auditing and rebuilding sales.

use std::collections::HashSet;

use futures::future::join_all;
use serde_json::json;

use crate::{
    app::App,
    domain::sale::{Settings, is_sale_id},
    gate::{Caller, Gate, Phase},
    handlers::{
        Call, Reply,
        paging::{self, Page, PageQuery},
        sale_view::{self, OperatorsView},
    },
    ledger::{self, Change, sales, sales::Sale},
    problem::{Code, Result},
    work::{audit, reconcile},
};

const MAX_BODY_BYTES: usize = 2 << 20;
/// Enough to open a new sale's gate.
const STEPS_AFTER_EDIT: usize = 4;
const STEPS_FOR_REBUILD: usize = 1000;

pub async fn list(call: Call) -> Result<Reply> {
    let query = call.query::<PageQuery>()?;
    let (after, limit) = (paging::cursor(query.after.as_deref(), is_sale_id)?, paging::limit(query.limit)?);
    let rows = ledger::session(call.app, async |db| sales::list(db, after, limit + 1).await).await?;
    let Page { data, next } = Page::of(rows, limit, |sale| sale.id.clone());
    Ok(Reply::json(200, &Page { data: views(call.app, data).await?, next }))
}

pub async fn show(call: Call) -> Result<Reply> {
    Ok(Reply::json(200, &views(call.app, vec![find(&call).await?]).await?[0]))
}

pub async fn put(call: Call) -> Result<Reply> {
    let (app, settings) = (call.app, Settings::from_json(&call.body(MAX_BODY_BYTES).await?)?);
    let units = call.gate().status(Caller::Operator).await.map(|status| status.units).unwrap_or_default();
    let claimed: HashSet<String> =
        units.into_iter().filter(|(_, units)| units.pending > 0).map(|(sku, _)| sku).collect();
    let (sale, is_new) = ledger::session(app, async |db| {
        let (change, is_new) = Change::put(db, &call.sale, settings, &claimed).await?;
        let committed = change.commit().await?;
        if committed.update.settings.is_some() {
            app.log("info", "sale_saved", json!({"sale": call.sale, "version": committed.sale.version}));
        }
        Ok((committed.sale, is_new))
    })
    .await?;
    if let Err(problem) = reconcile::steps(app, &call.sale, STEPS_AFTER_EDIT).await {
        app.log_failure("updating the gate", &problem);
    }
    // The sale is saved, so a failure from here on must not say that nothing happened.
    let views = views(app, vec![sale]).await.map_err(|problem| problem.with_code(Code::OutcomeUnknown))?;
    Ok(Reply::json(if is_new { 201 } else { 200 }, &views[0]))
}

pub async fn audit(call: Call) -> Result<Reply> {
    Ok(Reply::json(200, &audit::audit(call.app, &call.sale).await?))
}

pub async fn rebuild(call: Call) -> Result<Reply> {
    if find(&call).await?.retire_ms.is_none() {
        return Err(Code::Conflict.because("This sale ended long ago and has no gate. Edit it to give it one."));
    }
    call.gate().shut(Phase::Condemned).await?;
    let rebuilt = reconcile::steps(call.app, &call.sale, STEPS_FOR_REBUILD).await;
    rebuilt.map_err(|problem| problem.with_code(Code::Recovering))?;
    show(call).await
}

async fn find(call: &Call) -> Result<Sale> {
    ledger::session(call.app, async |db| sales::find(db, &call.sale).await).await
}

async fn views(app: &'static App, rows: Vec<Sale>) -> Result<Vec<OperatorsView>> {
    let ids: Vec<&str> = rows.iter().map(|sale| sale.id.as_str()).collect();
    let mut units = ledger::session(app, async |db| sales::units_by_sale(db, &ids).await).await?;
    let statuses = join_all(ids.iter().map(|sale| Gate { app, sale }.status(Caller::Operator))).await;
    let view = |(sale, status): (Sale, Result<_>)| {
        let units = units.remove(&sale.id).unwrap_or_default();
        sale_view::for_operator(sale, units, status.ok(), app.host.now_ms())
    };
    Ok(rows.into_iter().zip(statuses).map(view).collect())
}
