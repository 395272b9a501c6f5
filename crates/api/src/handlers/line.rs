//! A buyer's place in the line, and the public proof of its order.

use domain::{
    check,
    line::{Line, Turn},
    problem::Result,
    sale::State,
    time::Time,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    paging::{self, PageQuery},
    reply::Reply,
    request::Request,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Place")]
pub struct PlaceView {
    status: Turn,
    ticket: String,
    /// From 1. Null before the shuffle, and until the place is secured.
    position: Option<i64>,
    /// Whether the ledger has the entry.
    secured: bool,
    /// The ticket's index in the list, from 0.
    number: Option<i64>,
    /// How many still wait in front.
    ahead: Option<i64>,
    entrants: i64,
    turn_ends_at: Option<Time>,
    /// The sale's. `sold_out` tells those who wait that nothing is left.
    state: State,
    now: Time,
}

#[derive(Serialize, JsonSchema)]
pub struct Proof {
    /// SHA-256 of the seed, fixed when the line was created.
    seed_hash: String,
    /// Null until the list is frozen, as are the next two.
    seed: Option<String>,
    list_hash: Option<String>,
    /// The length of the frozen list.
    shuffled: Option<i64>,
    /// A page of its tickets.
    data: Vec<String>,
    next: Option<String>,
}

pub async fn join(request: &Request) -> Result<Reply<PlaceView>> {
    show(request, Some(request.engine.host.random_hex())).await
}

pub async fn place(request: &Request) -> Result<Reply<PlaceView>> {
    show(request, None).await
}

async fn show(request: &Request, ticket: Option<String>) -> Result<Reply<PlaceView>> {
    let place = request.gate().place(request.buyer()?, ticket).await?;
    request.engine.gates.bell.ring_if_due().await;
    let position = request.gate().position(&place);
    let view = PlaceView {
        status: place.turn,
        ticket: place.entrant.ticket,
        position,
        secured: place.entrant.number.is_some(),
        number: place.entrant.number,
        ahead: position.map(|position| (position - 1 - place.line.admitted).max(0)),
        entrants: place.line.entrants,
        turn_ends_at: place.entrant.turn_ends_ms.map(Time),
        state: place.state,
        now: Time(place.now_ms),
    };
    Ok(Reply::json(if place.is_new { 201 } else { 200 }, &view))
}

pub async fn proof(request: &Request, query: PageQuery) -> Result<Reply<Proof>> {
    let first = paging::numeric_cursor(query.after.as_deref())?.unwrap_or(0);
    check::number("after", first, 0..=u32::MAX.into())?;
    let (Line { seed_hash, seed, list_hash, shuffled, .. }, data) =
        request.gate().tickets(first, paging::limit(query.limit.or(Some(1000)))?).await?;
    let next = Some(first + data.len() as i64).filter(|next| Some(*next) < shuffled).map(|next| next.to_string());
    Ok(Reply::json(200, &Proof { seed_hash, seed, list_hash: shuffled.map(|_| list_hash), shuffled, data, next })
        .cacheable())
}
