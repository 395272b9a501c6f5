//! The designs that flash-sale articles teach, each at `POST /<design>`. Every one sells one unit to a buyer.

mod designs;
mod stores;

use api::{Reply, Request, Route, route};
use domain::{
    jwt,
    problem::{Code, Result},
};

static ROUTES: &[Route] = &[
    route!(Anyone GET "/healthz" => health),
    route!(Anyone POST "/floor" => floor),
    route!(Anyone POST "/{design}" => buy),
];

platform::http_component!(ROUTES);

async fn health(_: &Request) -> Result<Reply> {
    Ok(Reply::empty(200))
}

/// No buyer is checked and no order is kept: this is all that Spin and one Redis call allow.
async fn floor(_: &Request) -> Result<Reply> {
    Ok(Reply::empty(if designs::bare_script().await? { 202 } else { 409 }))
}

async fn buy(request: &Request) -> Result<Reply> {
    // The path names no sale, so the router cannot check the buyer.
    let (host, authorization) = (request.engine.host, request.incoming.text("authorization"));
    let claims = jwt::verify(authorization.trim_prefix("Bearer "), &host.secret("buyer_secret").await?, host.now_ms())?;
    let buyer = &claims.ok_or(Code::Unauthorized)?.buyer_in("drop")?;
    match request.id.as_str() {
        "unlocked" => designs::read_then_update(buyer, "").await,
        "for-update" => designs::read_then_update(buyer, "FOR UPDATE").await,
        "shared-lock" => designs::read_then_update(buyer, "LOCK IN SHARE MODE").await,
        "list" => designs::list(buyer).await,
        "watch" => designs::watch(buyer).await,
        "lock" => designs::lock(buyer).await,
        _ => Err(Code::NotFound.into()),
    }
    .map(|()| Reply::empty(201))
}
