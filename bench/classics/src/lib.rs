//! The designs that flash-sale articles teach, each at `POST /<design>`. Every one sells one unit to a buyer.

mod designs;
mod stores;

use engine::{
    domain::buyer,
    handlers::{Call, Reply, Route},
    host::Host,
    problem::{Code, Result},
    routes,
};
use platform::Spin;

static ROUTES: &[Route] = routes! {
    GET "/healthz" => health,
    POST "/floor" => floor,
    POST "/{design}" => buy,
};

platform::http_component!(ROUTES);

async fn health(_: Call) -> Result<Reply> {
    Ok(Reply::empty(200))
}

/// No buyer is checked and no order is kept: this is all that Spin and one Redis call allow.
async fn floor(_: Call) -> Result<Reply> {
    Ok(Reply::empty(if designs::bare_script().await? { 202 } else { 409 }))
}

async fn buy(call: Call) -> Result<Reply> {
    let jwt = call.incoming.text("authorization").replace("Bearer ", "");
    let buyer = buyer::verify(&jwt, &stores::variable("buyer_secret").await?, "drop", Spin.now_ms())?;
    match call.id.as_str() {
        "unlocked" => designs::read_then_update(&buyer, "").await,
        "for-update" => designs::read_then_update(&buyer, "FOR UPDATE").await,
        "shared-lock" => designs::read_then_update(&buyer, "LOCK IN SHARE MODE").await,
        "list" => designs::list(&buyer).await,
        "watch" => designs::watch(&buyer).await,
        "lock" => designs::lock(&buyer).await,
        _ => Err(Code::NotFound.into()),
    }
    .map(|()| Reply::empty(201))
}
