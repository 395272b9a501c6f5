//! A buyer's place in the line, and the public proof of its order.

use serde::Serialize;

use super::{
    Call, Reply,
    paging::{self, PageQuery},
};
use crate::{
    domain::{
        check,
        line::{Line, Turn},
        sale::State,
        time::Time,
    },
    gate::catalogue,
    problem::Result,
};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Place"))]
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

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

pub async fn join(call: Call) -> Result<Reply> {
    show(&call, Some(call.app.random_hex())).await
}

pub async fn place(call: Call) -> Result<Reply> {
    show(&call, None).await
}

async fn show(call: &Call, ticket: Option<String>) -> Result<Reply> {
    let place = call.gate().place(&call.buyer().await?, ticket).await?;
    catalogue::ring_if_due(call.app).await;
    let position = call.gate().position(&place);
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

pub async fn proof(call: Call) -> Result<Reply> {
    let query: PageQuery = call.query()?;
    let first = paging::numeric_cursor(query.after.as_deref())?.unwrap_or(0);
    check::number("after", first, 0..=u32::MAX.into())?;
    let (Line { seed_hash, seed, list_hash, shuffled, .. }, data) =
        call.gate().tickets(first, paging::limit(query.limit.or(Some(1000)))?).await?;
    let next = Some(first + data.len() as i64).filter(|next| Some(*next) < shuffled).map(|next| next.to_string());
    Ok(Reply::json(200, &Proof { seed_hash, seed, list_hash: shuffled.map(|_| list_hash), shuffled, data, next })
        .cacheable())
}
