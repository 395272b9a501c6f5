//! What buyers read, and their cancellations. Only the cancellation of a live hold reaches MySQL.

use futures::future::join_all;
use serde::Serialize;

use super::{
    Call, Reply, Route, line,
    paging::{self, Page, PageQuery},
    sale_view,
};
use crate::{
    domain::{
        buyer,
        lifecycle::Canceller,
        order::{Order, Standing, is_derived_id},
        sale::{Access, is_sale_id},
        time::DAY_MS,
    },
    gate::{Gate, catalogue},
    ledger::{Action, Settlement},
    problem::{Code, Result},
    routes,
    work::settle::settle,
};

/// The only sale that a guest can enter.
pub const DEMO_SALE: &str = "demo";

pub static STOREFRONT: &[Route] = routes! {
    GET "/api/sales" => sales,
    GET "/api/sales/{sale}" => sale,
    GET "/api/sales/{sale}/orders" => orders,
    GET "/api/sales/{sale}/orders/{id}" => order,
    POST "/api/sales/{sale}/orders/{id}/cancel" => cancel,
    POST "/api/sales/{sale}/line" => line::join,
    GET "/api/sales/{sale}/line" => line::place,
    GET "/api/sales/{sale}/line/proof" => line::proof,
    GET "/api/openapi.json" => openapi,
    GET "/api/sign-in" => sign_in,
    POST "/api/guests" => guest,
};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SignIn {
    /// Where a page sends a signed-out buyer.
    url: Option<String>,
    /// The sale that guests may enter, if any.
    guest_sale: Option<&'static str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Guest {
    jwt: String,
}

async fn sales(call: Call) -> Result<Reply> {
    let (app, query) = (call.app, call.query::<PageQuery>()?);
    let (after, limit) = (paging::cursor(query.after.as_deref(), is_sale_id)?, paging::limit(query.limit)?);
    let (is_trusted, ids) = catalogue::ids(app, true, after, Some(limit + 1)).await?;
    catalogue::ring_if_due(app).await;
    if !is_trusted {
        return Err(Code::Recovering.into());
    }
    let Page { data: ids, next } = Page::of(ids, limit, String::clone);
    let mut data = Vec::new();
    for (id, status) in ids.iter().zip(join_all(ids.iter().map(|sale| Gate { app, sale }.public_status())).await) {
        match status {
            Ok(status) if status.settings.access == Access::Public => data.push(sale_view::public(id, &status)),
            Err(problem) if problem.code != Code::SaleNotFound => return Err(problem),
            _ => {}
        }
    }
    Ok(Reply::json(200, &Page { data, next }).cacheable())
}

async fn sale(call: Call) -> Result<Reply> {
    let status = call.gate().public_status().await?;
    catalogue::ring_if_due(call.app).await;
    Ok(Reply::json(200, &sale_view::public(&call.sale, &status)).cacheable())
}

async fn orders(call: Call) -> Result<Reply> {
    let (buyer, query) = (call.buyer().await?, call.query::<PageQuery>()?);
    let start = paging::cursor(query.after.as_deref(), is_derived_id)?;
    let (data, next) = call.gate().orders_of(&buyer, start, paging::limit(query.limit)?).await?;
    Ok(Reply::json(200, &Page { data, next }.map(|order| order.view(&call.sale))))
}

async fn order(call: Call) -> Result<Reply> {
    Ok(Reply::json(200, &own_order(&call).await?.view(&call.sale)))
}

async fn cancel(call: Call) -> Result<Reply> {
    let mut order = own_order(&call).await?;
    if order.standing() == Standing::Held {
        order = settle(call.app, &call.sale, Settlement { order: order.id, action: Action::Cancel(Canceller::Buyer) })
            .await?;
    } else {
        // A buyer can change no other order, so the gate's copy is enough to give the answer.
        order.cancel(Canceller::Buyer, call.app.host.now_ms())?;
    }
    Ok(Reply::json(200, &order.view(&call.sale)))
}

async fn own_order(call: &Call) -> Result<Order> {
    let buyer = call.buyer().await?;
    let order = call.gate().poll(call.order_id()?).await?;
    catalogue::ring_if_due(call.app).await;
    order.filter(|order| order.buyer == buyer).ok_or(Code::OrderNotFound.into())
}

/// A test writes this file from the code, and fails when they differ.
async fn openapi(_: Call) -> Result<Reply> {
    Ok(Reply::new(200, "application/json", &include_bytes!("../../../../docs/openapi.json")[..]).cacheable())
}

async fn sign_in(call: Call) -> Result<Reply> {
    let url = Some(call.app.variable("sign_in_url").await?.to_string()).filter(|url| !url.is_empty());
    let guest_sale = call.app.is_on("guest_sign_in").await?.then_some(DEMO_SALE);
    Ok(Reply::json(200, &SignIn { url, guest_sale }).cacheable())
}

async fn guest(Call { app, .. }: Call) -> Result<Reply> {
    if !app.is_on("guest_sign_in").await? {
        return Err(Code::NotFound.because("Guest sign-in is off."));
    }
    let (secret, guest) = (app.secret("buyer_secret").await?, format!("guest-{}", app.random_hex()));
    Ok(Reply::json(201, &Guest { jwt: buyer::sign(&secret, &guest, DEMO_SALE, app.host.now_ms() + DAY_MS) }))
}
