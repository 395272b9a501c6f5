//! Joining the line, and reading a place in it.

use std::rc::Rc;

use super::{Gate, reading::state_named, record, script::script};
use crate::{
    domain::{
        line::{Entrant, Line, Turn},
        sale::State,
        shuffle::Shuffle,
    },
    problem::{Code, Result},
    value::{Fields, values},
};

pub struct Place {
    pub entrant: Entrant,
    pub is_new: bool,
    pub turn: Turn,
    pub state: State,
    pub now_ms: i64,
    pub line: Rc<Line>,
}

impl Gate<'_> {
    /// With a ticket, a buyer who is not in the line joins it.
    pub async fn place(self, buyer: &str, ticket: Option<String>) -> Result<Place> {
        let ask = async |askers: Vec<(String, Option<String>)>| {
            let arguments =
                askers.iter().flat_map(|(buyer, ticket)| values![buyer, ticket.as_deref().unwrap_or_default()]);
            let joins = askers.iter().any(|(_, ticket)| ticket.is_some());
            let script = if joins { script!(once "line") } else { script!(serving "line") };
            let mut reply = self.enter(script, arguments.collect()).await?;
            let (state, now_ms, line) = (state_named(&reply.read::<String>()?)?, reply.read()?, Rc::new(reply.json()?));
            if reply.read()? {
                self.ring().await;
            }
            let places = askers.iter().map(|(buyer, _)| read_place(&mut reply, buyer, state, now_ms, &line));
            Ok(places.collect::<anyhow::Result<_>>()?)
        };
        self.app.gates.places.ask(&*self.app.host, self.sale, (buyer.into(), ticket), ask).await?
    }

    /// From 1. `None` before the shuffle, and until the entry is secured.
    pub fn position(self, Place { entrant, line, .. }: &Place) -> Option<i64> {
        let mut known = self.app.gates.shuffle.borrow_mut();
        let number = entrant.number.filter(|_| line.shuffled.is_some())?;
        if known.as_ref().is_none_or(|(list_hash, _): &(String, Shuffle)| *list_hash != line.list_hash) {
            *known = Some((line.list_hash.clone(), line.shuffle()?));
        }
        Some(i64::from(known.as_ref()?.1.place_of(number as u32)) + 1)
    }

    pub async fn tickets(self, first: i64, count: i64) -> Result<(Line, Vec<String>)> {
        let mut reply = self.enter(script!(serving "proof"), values![first, count]).await?;
        Ok((reply.json()?, reply.repeat(Fields::read)?))
    }
}

fn read_place(
    reply: &mut Fields,
    buyer: &str,
    state: State,
    now_ms: i64,
    line: &Rc<Line>,
) -> anyhow::Result<Result<Place>> {
    let (outcome, text, has_order): (String, String, bool) = (reply.read()?, reply.read()?, reply.read()?);
    Ok(match outcome.as_str() {
        "absent" => Err(Code::NotFound.because("This buyer has not joined the line.")),
        "closed" => Err(Code::Ended.because("The line has closed.")),
        _ => {
            let entrant = record::read_entrant(buyer, &text)?;
            let turn = line.turn(&entrant, has_order, now_ms);
            Ok(Place { entrant, is_new: outcome == "joined", turn, state, now_ms, line: line.clone() })
        }
    })
}
