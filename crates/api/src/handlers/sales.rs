//! Reading, auditing and rebuilding sales.

use domain::{
    problem::{Code, Problem, Result},
    sale::is_sale_id,
};
use futures::future::join_all;
use gate::{Caller, Phase};
use ledger::sales::{self, Sale};
use work::{
    Engine,
    audit::{self, Audit},
    reconcile,
};

use crate::{
    paging::{self, Page, PageQuery},
    precondition,
    reply::Reply,
    request::Request,
    sale_view::{self, OperatorsView},
};

const STEPS_FOR_REBUILD: usize = 1000;

pub async fn list(request: &Request, query: PageQuery) -> Result<Reply<Page<OperatorsView>>> {
    let (after, limit) = (paging::cursor(query.after.as_deref(), is_sale_id)?, paging::limit(query.limit)?);
    let rows = request.engine.ledger.session(async |db| sales::list(db, after, limit + 1).await).await?;
    let Page { data, next } = Page::of(rows, limit, |sale| sale.id.clone());
    Ok(Reply::json(200, &Page { data: views(request.engine, data).await?, next }))
}

pub async fn show(request: &Request) -> Result<Reply<OperatorsView>> {
    reply(request.engine, 200, find(request).await?).await
}

pub async fn reply(engine: &Engine, status: u16, sale: Sale) -> Result<Reply<OperatorsView>> {
    let etag = precondition::etag(&sale);
    Ok(Reply::json(status, &views(engine, vec![sale]).await?[0]).header("etag", etag))
}

pub async fn audit(request: &Request) -> Result<Reply<Audit>> {
    Ok(Reply::json(200, &audit::audit(request.engine, &request.sale).await?))
}

pub async fn rebuild(request: &Request) -> Result<Reply<OperatorsView>> {
    if find(request).await?.retire_ms.is_none() {
        return Err(Code::Conflict.because("This sale ended long ago and has no gate. Edit it to give it one."));
    }
    request.gate().shut(Phase::Condemned).await?;
    let rebuilt = reconcile::steps(request.engine, &request.sale, STEPS_FOR_REBUILD).await;
    rebuilt.map_err(|problem| problem.with_code(Code::Recovering))?;
    show(request).await.map_err(Problem::after_a_change)
}

async fn find(request: &Request) -> Result<Sale> {
    request.engine.ledger.session(async |db| sales::find(db, &request.sale).await).await
}

async fn views(engine: &Engine, rows: Vec<Sale>) -> Result<Vec<OperatorsView>> {
    let ids: Vec<&str> = rows.iter().map(|sale| sale.id.as_str()).collect();
    let mut units = engine.ledger.session(async |db| sales::units_by_sale(db, &ids).await).await?;
    let snapshots = join_all(ids.iter().map(|sale| engine.gates.of(sale).snapshot(Caller::Operator))).await;
    let view = |(sale, snapshot): (Sale, Result<_>)| {
        let units = units.remove(&sale.id).unwrap_or_default();
        sale_view::for_operator(sale, units, snapshot.ok(), engine.host.now_ms())
    };
    Ok(rows.into_iter().zip(snapshots).map(view).collect())
}
