//! Moves a sale's line: entries, the freeze, and turns.

use std::collections::HashSet;

use domain::{
    line::{self, Entrant, Line},
    problem::Result,
    queued::Join,
    shuffle::Shuffle,
    stock::Units,
    time::{SECOND_MS, Time},
};
use serde::Serialize;

use crate::{
    change::Change,
    entrants::{self, TURN_SLACK_MS},
    sales,
};

const TURNS_PER_BATCH: i64 = 1024;

#[derive(Serialize)]
struct TurnGiven<'a> {
    sale: String,
    buyer: &'a str,
    ticket: &'a str,
    position: u32,
    turn_ends_at: Time,
}

/// The first join that is not early freezes the list.
pub async fn record_joins(change: &mut Change<'_>, joins: Vec<Join>) -> Result<()> {
    if joins.is_empty() || change.sale.line.is_none() {
        return Ok(());
    }
    let known = entrants::with_buyers(change.db, &change.sale.id, joins.iter().map(|join| &join.buyer)).await?;
    let mut seen: HashSet<String> = known.into_iter().map(|entrant| entrant.buyer).collect();
    for Join { buyer, ticket, joined_ms } in joins.into_iter().filter(|join| seen.insert(join.buyer.clone())) {
        freeze_if_started(change, joined_ms);
        let number = change.sale.line.as_mut().map(|line| line.enter(&ticket));
        change.note_entrant(Entrant { buyer, ticket, number, ..Entrant::default() });
    }
    // At once, so that this very transaction can give them their turns.
    change.write_entrants().await
}

/// Freezes the list once the sale has started, and lets in as many as the free units can serve.
pub async fn advance(change: &mut Change<'_>, gate_ms: i64) -> Result<()> {
    freeze_if_started(change, gate_ms);
    let (settings, now_ms) = (&change.sale.settings, change.now_ms);
    let (Some(mut line), Some(terms)) = (change.sale.line.clone(), &settings.line) else { return Ok(()) };
    let (starts_ms, turn_ms) = (settings.starts_at.0, terms.turn_seconds * SECOND_MS);
    let is_shut = settings.paused == Some(true) || now_ms >= settings.ends_at.0;
    change.has_advanced_line = true;
    change.sale.line_due_ms = match (line.shuffle(), line.paused_since_ms) {
        (Some(_), _) if is_shut => None,
        (None, _) => Some(starts_ms),
        _ if now_ms < starts_ms => Some(starts_ms),
        // A turn that a pause cut short starts again in full.
        (Some(shuffle), Some(since_ms)) => {
            let cut_short =
                entrants::with_turns_ending(change.db, &change.sale.id, since_ms, since_ms + turn_ms, TURNS_PER_BATCH)
                    .await?;
            line.paused_since_ms = (cut_short.len() as i64 == TURNS_PER_BATCH).then_some(since_ms);
            give_turns(change, &shuffle, cut_short, now_ms + turn_ms);
            Some(now_ms)
        }
        (Some(shuffle), None) => admit(change, &mut line, &shuffle, now_ms + turn_ms).await?,
    };
    change.sale.line = Some(line);
    Ok(())
}

fn freeze_if_started(change: &mut Change<'_>, gate_ms: i64) {
    let has_started = gate_ms >= change.sale.settings.starts_at.0;
    change.sale.line.iter_mut().filter(|_| has_started).for_each(Line::freeze);
}

/// Gives the time at which the line may move again.
async fn admit(change: &mut Change<'_>, line: &mut Line, shuffle: &Shuffle, ends_ms: i64) -> Result<Option<i64>> {
    let Change { db, sale, now_ms, .. } = &*change;
    let free = Units::total(sales::units(db, &sale.id).await?.values()).available - change.units_taken();
    let openings =
        line::openings(free, sale.settings.per_buyer_limit, entrants::live_turns(db, &sale.id, *now_ms).await?);
    let count = openings.min(line.entrants - line.admitted).min(TURNS_PER_BATCH);
    let numbers = (line.admitted..line.admitted + count).map(|place| i64::from(shuffle.number_at(place as u32)));
    let next = entrants::with_numbers(db, &sale.id, numbers).await?;
    line.admitted += count;

    let due_ms = if count == TURNS_PER_BATCH {
        Some(*now_ms)
    } else if line.admitted < line.entrants {
        let given = (count > 0).then_some(ends_ms + TURN_SLACK_MS);
        entrants::first_release_ms(db, &sale.id, *now_ms).await?.into_iter().chain(given).min()
    } else {
        None
    };
    give_turns(change, shuffle, next, ends_ms);
    Ok(due_ms)
}

fn give_turns(change: &mut Change<'_>, shuffle: &Shuffle, entrants: Vec<Entrant>, ends_ms: i64) {
    for entrant in entrants {
        change.announce("line.turn", |sale| TurnGiven {
            sale: sale.into(),
            buyer: &entrant.buyer,
            ticket: &entrant.ticket,
            position: shuffle.place_of(entrant.number.unwrap_or(0) as u32) + 1,
            turn_ends_at: Time(ends_ms),
        });
        change.note_entrant(Entrant { turn_ends_ms: Some(ends_ms), ..entrant });
    }
}
