//! What buyers read, and their cancellations. Only a live hold's cancellation takes a query for each request.

use domain::{
    jwt,
    lifecycle::Canceller,
    order::{Order, OrderView, Standing, is_derived_id},
    problem::{Code, Result},
    sale::{Access, is_sale_id},
    time::DAY_MS,
};
use futures::future::join_all;
use ledger::{Action, OrderAction};
use schemars::JsonSchema;
use serde::Serialize;
use work::{order_actions, stale_gates};

use crate::{
    paging::{self, Page, PageQuery},
    reply::Reply,
    request::Request,
    sale_view::{self, PublicView},
};

/// The only sale that a guest can enter.
const DEMO_SALE: &str = "demo";

#[derive(Serialize, JsonSchema)]
pub struct SignIn {
    /// Where a page sends a signed-out buyer.
    url: Option<String>,
    /// The sale that guests may enter, if any.
    guest_sale: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Guest {
    jwt: String,
}

pub async fn sales(request: &Request, query: PageQuery) -> Result<Reply<Page<PublicView>>> {
    let engine = request.engine;
    let (after, limit) = (paging::cursor(query.after.as_deref(), is_sale_id)?, paging::limit(query.limit)?);
    let ids = engine.gates.catalogue.listed(after, limit + 1).await?;
    engine.gates.bell.ring_if_due().await;
    let Page { data: ids, next } = Page::of(ids.ok_or(Code::Recovering)?, limit, String::clone);
    let mut data = Vec::new();
    for (id, snapshot) in ids.iter().zip(join_all(ids.iter().map(|sale| engine.gates.of(sale).public_snapshot())).await)
    {
        match snapshot {
            Ok(snapshot) if snapshot.settings.access == Access::Public => data.push(sale_view::public(id, &snapshot)),
            Err(problem) if problem.code != Code::SaleNotFound => return Err(problem),
            _ => {}
        }
    }
    Ok(Reply::json(200, &Page { data, next }).cacheable())
}

pub async fn sale(request: &Request) -> Result<Reply<PublicView>> {
    let snapshot = request.gate().public_snapshot().await?;
    request.engine.gates.bell.ring_if_due().await;
    Ok(Reply::json(200, &sale_view::public(&request.sale, &snapshot)).cacheable())
}

pub async fn orders(request: &Request, query: PageQuery) -> Result<Reply<Page<OrderView>>> {
    let start = paging::cursor(query.after.as_deref(), is_derived_id)?;
    let (data, next) = request.gate().orders_of(request.buyer()?, start, paging::limit(query.limit)?).await?;
    Ok(Reply::json(200, &Page { data, next }.map(|order| order.view(&request.sale))))
}

pub async fn order(request: &Request) -> Result<Reply<OrderView>> {
    Ok(Reply::json(200, &own_order(request).await?.view(&request.sale)))
}

pub async fn cancel(request: &Request) -> Result<Reply<OrderView>> {
    let mut order = own_order(request).await?;
    if order.standing() == Standing::Held {
        let action = OrderAction { order: order.id, action: Action::Cancel(Canceller::Buyer) };
        order = order_actions::act(request.engine, &request.sale, action).await?;
    } else {
        // A buyer can change no other order, so the gate's copy is enough to give the answer.
        order.cancel(Canceller::Buyer)?;
    }
    Ok(Reply::json(200, &order.view(&request.sale)))
}

async fn own_order(request: &Request) -> Result<Order> {
    let buyer = request.buyer()?;
    let order = stale_gates::poll(request.engine, &request.sale, request.order_id()?).await?;
    request.engine.gates.bell.ring_if_due().await;
    order.filter(|order| order.buyer == buyer).ok_or(Code::OrderNotFound.into())
}

/// A test writes this file from the code, and fails when they differ.
pub async fn openapi(_: &Request) -> Result<Reply<serde_json::Value>> {
    Ok(Reply::new(200, "application/json", &include_bytes!("../../../../docs/openapi.json")[..]).cacheable())
}

pub async fn sign_in(request: &Request) -> Result<Reply<SignIn>> {
    let url = Some(request.engine.host.variable("sign_in_url").await?.to_string()).filter(|url| !url.is_empty());
    let guest_sale = request.engine.host.is_on("guest_sign_in").await?.then_some(DEMO_SALE);
    Ok(Reply::json(200, &SignIn { url, guest_sale }).cacheable())
}

pub async fn guest(Request { engine, .. }: &Request) -> Result<Reply<Guest>> {
    if !engine.host.is_on("guest_sign_in").await? {
        return Err(Code::NotFound.because("Guest sign-in is off."));
    }
    let (secret, guest) = (engine.host.secret("buyer_secret").await?, format!("guest-{}", engine.host.random_hex()));
    Ok(Reply::json(201, &Guest { jwt: jwt::sign(&secret, &guest, DEMO_SALE, engine.host.now_ms() + DAY_MS) }))
}
