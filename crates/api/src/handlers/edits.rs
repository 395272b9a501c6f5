//! Creating, changing and deleting sales.

use std::collections::HashSet;

use domain::{
    problem::{Code, Problem, Result},
    sale::Settings,
};
use gate::{Caller, Snapshot};
use ledger::{Edit, LockedSale, Operations, Restock};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use work::{reconcile, removal};

use super::sales;
use crate::{merge_patch::SettingsPatch, precondition, reply::Reply, request::Request, sale_view::OperatorsView};

/// Enough to open a new sale's gate.
const STEPS_AFTER_EDIT: usize = 4;

#[derive(Deserialize, JsonSchema)]
pub struct RemovalQuery {
    /// Also with orders, refunds due or events that were not delivered.
    #[serde(default)]
    force: bool,
}

pub async fn put(request: &Request, settings: Settings) -> Result<Reply<OperatorsView>> {
    let (settings, claimed) = (settings.checked()?, claimed_skus(request).await);
    save(request, Some(&settings.clone()), |_| Ok(replacing(settings, claimed))).await
}

pub async fn patch(request: &Request, patch: SettingsPatch) -> Result<Reply<OperatorsView>> {
    let claimed = claimed_skus(request).await;
    save(request, None, |stored| Ok(replacing(patch.apply_to(stored)?.checked()?, claimed))).await
}

pub async fn restock(request: &Request, restock: Restock) -> Result<Reply<OperatorsView>> {
    save(request, None, |_| Ok(Operations { restock: Some(restock), ..Operations::default() })).await
}

pub async fn delete(request: &Request, RemovalQuery { force }: RemovalQuery) -> Result<Reply> {
    let is_meant = |sale: &_| precondition::check(&*request.incoming, sale);
    removal::remove(request.engine, &request.sale, force, is_meant).await.map(|()| Reply::empty(204))
}

fn replacing(settings: Settings, claimed: Result<HashSet<String>>) -> Operations {
    Operations { edit: Some(Edit { settings, claimed }), ..Operations::default() }
}

async fn claimed_skus(request: &Request) -> Result<HashSet<String>> {
    match request.gate().snapshot(Caller::Operator).await {
        // There is no gate.
        Err(problem) if matches!(problem.code, Code::SaleNotFound | Code::Recovering) => Ok(HashSet::new()),
        snapshot => snapshot.map(Snapshot::claimed_skus),
    }
}

/// `plan` gets the settings as they stand under the lock. With `if_new`, a sale that does not exist is created.
async fn save(
    request: &Request,
    if_new: Option<&Settings>,
    plan: impl FnOnce(&Settings) -> Result<Operations>,
) -> Result<Reply<OperatorsView>> {
    let Request { engine, sale: id, .. } = request;
    let saved = engine.ledger.session(async |db| {
        let locked = match if_new {
            Some(settings) => LockedSale::lock_or_create(db, id, settings).await?,
            None => LockedSale::lock(db, id).await?,
        };
        precondition::check(&*request.incoming, &locked.sale)?;
        let operations = plan(&locked.sale.settings)?;
        locked.commit(operations).await
    });
    let saved = saved.await?;
    if saved.update.settings.is_some() {
        engine.host.log("info", "sale_saved", json!({"sale": id, "version": saved.sale.version}));
    }
    if let Err(problem) = reconcile::steps(engine, id, STEPS_AFTER_EDIT).await {
        engine.host.log_failure("updating the gate", &problem);
    }
    let status = if saved.update.from_version == 0 { 201 } else { 200 };
    sales::reply(engine, status, saved.sale).await.map_err(Problem::after_a_change)
}
