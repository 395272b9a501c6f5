//! Joining the line, and reading a place in it.

use std::rc::Rc;

use anyhow::Context;
use domain::{
    line::Line,
    problem::{Code, Result},
    shuffle::Shuffle,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    gates::Gate,
    place::{Place, Visitor},
    record::EntrantFields,
    scripts::sale::{LINE, PROOF},
    snapshot::state_named,
};

#[derive(Serialize)]
struct LineArgs<'a> {
    visitors: &'a [Visitor],
}

#[derive(Deserialize)]
struct LineReply<'a> {
    state: &'a str,
    now_ms: i64,
    line: &'a str,
    rings: bool,
    places: Vec<Found<'a>>,
}

#[derive(Deserialize)]
struct Found<'a> {
    outcome: &'a str,
    entrant: Option<EntrantFields<'a>>,
    has_order: bool,
}

impl Gate<'_> {
    /// With a ticket, a buyer who is not in the line joins it.
    pub async fn place(self, buyer: &str, ticket: Option<String>) -> Result<Place> {
        let ask = async |visitors: Vec<Visitor>| self.places(visitors).await;
        self.gates.memory.places.ask(self.gates.host, self.sale, Visitor { buyer: buyer.into(), ticket }, ask).await?
    }

    async fn places(self, visitors: Vec<Visitor>) -> Result<Vec<Result<Place>>> {
        let joins = visitors.iter().any(|visitor| visitor.ticket.is_some());
        let answer =
            self.ask(if joins { LINE.at_most_once() } else { LINE }, &LineArgs { visitors: &visitors }).await?;
        let LineReply { state, now_ms, line, rings, places } = self.intact(answer.read()).await?;
        if rings {
            self.ring().await;
        }
        let (state, line) = (state_named(state)?, Rc::new(self.intact(read_line(line)).await?));
        let place = |(visitor, found): (Visitor, Found)| match found.entrant {
            None if found.outcome == "closed" => Err(Code::Ended.because("The line has closed.")),
            None => Err(Code::NotFound.because("This buyer has not joined the line.")),
            Some(fields) => {
                let entrant = fields.into_entrant(visitor.buyer);
                let turn = line.turn(&entrant, found.has_order, now_ms);
                Ok(Place { entrant, is_new: found.outcome == "joined", turn, state, now_ms, line: line.clone() })
            }
        };
        Ok(visitors.into_iter().zip(places).map(place).collect())
    }

    /// From 1. `None` before the shuffle, and until the entry is secured.
    pub fn position(self, Place { entrant, line, .. }: &Place) -> Option<i64> {
        let mut known = self.gates.memory.shuffle.borrow_mut();
        let number = entrant.number.filter(|_| line.shuffled.is_some())?;
        if known.as_ref().is_none_or(|(list_hash, _): &(String, Shuffle)| *list_hash != line.list_hash) {
            *known = Some((line.list_hash.clone(), line.shuffle()?));
        }
        Some(i64::from(known.as_ref()?.1.place_of(number as u32)) + 1)
    }

    pub async fn tickets(self, first: i64, count: i64) -> Result<(Line, Vec<String>)> {
        let answer = self.ask(PROOF, &json!({"first": first, "count": count})).await?;
        let (line, tickets) = self.intact(answer.read()).await?;
        Ok((self.intact(read_line(line)).await?, tickets))
    }
}

fn read_line(json: &str) -> anyhow::Result<Line> {
    serde_json::from_str(json).context("the gate's copy of the line cannot be read")
}
