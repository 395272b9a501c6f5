//! The line in the ledger: entries, the freeze, and turns.

use std::collections::HashSet;

use serde::Serialize;

use super::{Change, Db, list, sales};
use crate::{
    domain::{
        line::{self, Entrant},
        order::Order,
        stock::Units,
        time::{SECOND_MS, Time},
    },
    problem::Result,
    value::{Fields, Value, values},
};

const TURNS_PER_BATCH: i64 = 1024;
/// A turn keeps its units this much longer, so that a purchase at its last moment is counted before they pass on.
const TURN_SLACK_MS: i64 = 250;

#[derive(Serialize)]
struct TurnGiven<'a> {
    sale: String,
    buyer: &'a str,
    ticket: &'a str,
    position: u32,
    turn_ends_at: Time,
}

impl Change<'_> {
    /// Each join comes with its time by the gate's clock. The first that is not early freezes the list.
    pub async fn record_joins(&mut self, joins: Vec<(Entrant, i64)>) -> Result<()> {
        if joins.is_empty() || self.sale.line.is_none() {
            return Ok(());
        }
        let (marks, buyers) = list(joins.iter().map(|(entrant, _)| &entrant.buyer));
        let known = select(self.db, &self.sale.id, "by_buyer", &format!("buyer IN {marks}"), buyers).await?;
        let mut seen: HashSet<String> = known.into_iter().map(|entrant| entrant.buyer).collect();
        for (entrant, joined_ms) in joins.into_iter().filter(|(entrant, _)| seen.insert(entrant.buyer.clone())) {
            self.freeze_if_started(joined_ms);
            let number = self.sale.line.as_mut().map(|line| line.enter(&entrant.ticket));
            self.note_entrant(Entrant { number, ..entrant });
        }
        // At once, so that this very transaction can give them their turns.
        self.write_entrants().await
    }

    /// Every join made before `gate_ms` must be recorded.
    pub fn freeze_if_started(&mut self, gate_ms: i64) {
        let has_started = gate_ms >= self.sale.settings.starts_at.0;
        self.sale.line.iter_mut().filter(|_| has_started).for_each(line::Line::freeze);
    }

    pub(super) async fn end_turns_of(&self, orders: &[Order]) -> Result<()> {
        if self.sale.line.is_none() {
            return Ok(());
        }
        let (marks, buyers) = list(orders.iter().map(|order| &order.buyer));
        let statement = format!(
            "UPDATE stampede_entrants FORCE INDEX (by_buyer) SET live_until_ms = NULL WHERE sale = ? AND buyer IN {marks}"
        );
        self.db.execute(&statement, [values![&self.sale.id], buyers].concat()).await
    }

    pub fn has_turns_due(&self) -> bool {
        self.sale.line_due_ms.is_some_and(|due_ms| due_ms <= self.now_ms)
    }

    /// Lets in as many as the free units can serve. It must come last, once no claim waits.
    pub async fn give_turns(&mut self) -> Result<()> {
        let Self { db, sale, now_ms, .. } = &*self;
        let (Some(line), Some(terms)) = (sale.line.clone(), &sale.settings.line) else { return Ok(()) };
        let (db, now_ms, ends_ms) = (*db, *now_ms, now_ms + terms.turn_seconds * SECOND_MS);
        self.line_is_tended = true;
        let Some(shuffle) = line.shuffle() else {
            self.sale.line_due_ms = Some(self.sale.settings.starts_at.0);
            return Ok(());
        };
        self.sale.line_due_ms = None;
        if self.sale.settings.paused == Some(true) || now_ms >= self.sale.settings.ends_at.0 {
            return Ok(());
        }
        if now_ms < self.sale.settings.starts_at.0 {
            self.sale.line_due_ms = Some(self.sale.settings.starts_at.0);
            return Ok(());
        }

        let (entrants, admitted) = match line.paused_since_ms {
            // A turn that a pause cut short starts again in full.
            Some(since_ms) => {
                let cut_short = format!("live_until_ms > ? AND live_until_ms < ? LIMIT {TURNS_PER_BATCH}");
                (
                    select(
                        db,
                        &self.sale.id,
                        "by_turn",
                        &cut_short,
                        values![since_ms + TURN_SLACK_MS, since_ms + (ends_ms - now_ms) + TURN_SLACK_MS + 1],
                    )
                    .await?,
                    line.admitted,
                )
            }
            None => {
                let count = self.openings().await?.min(line.entrants - line.admitted).min(TURNS_PER_BATCH);
                let places = line.admitted..line.admitted + count;
                let (marks, numbers) = list(places.clone().map(|place| i64::from(shuffle.number_at(place as u32))));
                (select(db, &self.sale.id, "PRIMARY", &format!("number IN {marks}"), numbers).await?, places.end)
            }
        };
        let is_batch_full = entrants.len() as i64 == TURNS_PER_BATCH;
        let paused_since_ms = line.paused_since_ms.filter(|_| is_batch_full);
        if is_batch_full || line.paused_since_ms.is_some() {
            self.sale.line_due_ms = Some(now_ms);
        } else if admitted < line.entrants {
            let first_end = "SELECT MIN(live_until_ms) FROM stampede_entrants WHERE sale = ? AND live_until_ms > ?";
            let given = (!entrants.is_empty()).then_some(ends_ms + TURN_SLACK_MS);
            self.sale.line_due_ms =
                db.number(first_end, values![&self.sale.id, now_ms]).await?.into_iter().chain(given).min();
        }
        self.sale.line = Some(line::Line { admitted, paused_since_ms, ..line });
        for entrant in entrants {
            let (buyer, ticket, turn_ends_at) = (&entrant.buyer, &entrant.ticket, Time(ends_ms));
            let position = || shuffle.place_of(entrant.number.unwrap_or(0) as u32) + 1;
            self.announce("line.turn", |sale| TurnGiven {
                sale: sale.into(),
                buyer,
                ticket,
                position: position(),
                turn_ends_at,
            });
            self.note_entrant(Entrant { turn_ends_ms: Some(ends_ms), ..entrant });
        }
        Ok(())
    }

    async fn openings(&self) -> Result<i64> {
        let free = Units::total(sales::units(self.db, &self.sale.id).await?.values()).available - self.units_taken();
        let live = "SELECT COUNT(*) FROM stampede_entrants FORCE INDEX (by_turn) WHERE sale = ? AND live_until_ms > ?";
        let live = self.db.number(live, values![&self.sale.id, self.now_ms]).await?.unwrap_or(0);
        Ok(line::openings(free, self.sale.settings.per_buyer_limit, live))
    }
}

pub async fn changed_after(db: &Db, sale: &str, version: i64, limit: i64) -> Result<Vec<Entrant>> {
    select(db, sale, "by_version", &format!("version > ? ORDER BY version LIMIT {limit}"), values![version]).await
}

pub(super) async fn write(db: &Db, sale: &str, entrants: &[Entrant]) -> Result<()> {
    let row = |Entrant { number, buyer, ticket, turn_ends_ms, version }: &Entrant| {
        values![sale, *number, buyer, ticket, *turn_ends_ms, *version, turn_ends_ms.map(|ms| ms + TURN_SLACK_MS)]
    };
    let table = "stampede_entrants (sale, number, buyer, ticket, turn_ends_ms, version, live_until_ms)";
    let ending = "ON DUPLICATE KEY UPDATE turn_ends_ms = VALUES(turn_ends_ms), version = VALUES(version), \
                  live_until_ms = VALUES(live_until_ms)";
    super::insert(db, table, entrants.iter().map(row).collect(), ending).await
}

async fn select(db: &Db, sale: &str, index: &str, condition: &str, parameters: Vec<Value>) -> Result<Vec<Entrant>> {
    let columns = "number, buyer, ticket, turn_ends_ms, version";
    let statement =
        format!("SELECT {columns} FROM stampede_entrants FORCE INDEX ({index}) WHERE sale = ? AND {condition}");
    let read = |row: &mut Fields| {
        Ok(Entrant {
            number: row.read()?,
            buyer: row.read()?,
            ticket: row.read()?,
            turn_ends_ms: row.read()?,
            version: row.read()?,
        })
    };
    db.query(&statement, [values![sale], parameters].concat(), read).await
}
