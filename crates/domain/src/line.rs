//! A sale's line: who has joined, whether the list is frozen, and how far the turns have come.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::shuffle::{self, Shuffle};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Line {
    pub seed_hash: String,
    /// Secret until the list is frozen.
    pub seed: Option<String>,
    /// Chained over the tickets of those who joined before the freeze.
    pub list_hash: String,
    pub entrants: i64,
    /// How many were shuffled. Set by the freeze.
    pub shuffled: Option<i64>,
    /// How many have been given their turn.
    pub admitted: i64,
    pub paused_since_ms: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entrant {
    pub buyer: String,
    /// Random, so that the published list reveals nobody.
    pub ticket: String,
    /// In order of arrival, from 0. `None` until the ledger has the entry.
    pub number: Option<i64>,
    pub turn_ends_ms: Option<i64>,
    pub version: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    Waiting,
    YourTurn,
    Served,
    Missed,
}

impl Line {
    pub fn new(seed: String) -> Self {
        let seed_hash = shuffle::hash(&seed);
        Self { list_hash: seed_hash.clone(), seed_hash, seed: Some(seed), ..Self::default() }
    }

    /// Gives the entrant's number.
    pub fn enter(&mut self, ticket: &str) -> i64 {
        if self.shuffled.is_none() {
            self.list_hash = shuffle::hash(&format!("{}{ticket}", self.list_hash));
        }
        self.entrants += 1;
        self.entrants - 1
    }

    pub fn freeze(&mut self) {
        self.shuffled.get_or_insert(self.entrants);
    }

    /// All that may leave the ledger.
    pub fn published(&self) -> Self {
        match self.shuffled {
            Some(_) => self.clone(),
            None => Self { seed: None, list_hash: String::new(), ..self.clone() },
        }
    }

    pub fn shuffle(&self) -> Option<Shuffle> {
        Some(Shuffle::new(self.seed.as_ref()?, &self.list_hash, self.shuffled? as u32))
    }

    /// A turn is good for one order. It does not run out while the sale is paused.
    pub fn turn(&self, entrant: &Entrant, has_order: bool, now_ms: i64) -> Turn {
        match entrant.turn_ends_ms {
            None => Turn::Waiting,
            Some(_) if has_order => Turn::Served,
            Some(ends_ms) if ends_ms > self.paused_since_ms.unwrap_or(now_ms) => Turn::YourTurn,
            Some(_) => Turn::Missed,
        }
    }
}

/// How many more may be let in. Each must be able to buy the full limit, but the last units must still sell.
pub fn openings(free_units: i64, per_buyer_limit: i64, live_turns: i64) -> i64 {
    ((free_units / per_buyer_limit).max(free_units.min(1)) - live_turns).max(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_list_has_its_known_hashes() {
        let mut line = Line::new("seed".into());
        assert_eq!(["a", "b", "c"].map(|ticket| line.enter(ticket)), [0, 1, 2]);
        assert_eq!(line.seed_hash, "19b25856e1c150ca834cffc8b59b23adbd0ec0389e58eb22b3b64768098d002b");
        assert_eq!(line.list_hash, "b3856c4fb139217c0ed06ffef451267b2485fa6e5b7087a5062dbd7accb9b88a");
    }

    proptest! {
        #[test]
        fn turns_never_outrun_the_stock_and_never_stall(free in 0..50_i64, limit in 1..6_i64, live in 0..20_i64) {
            let more = openings(free, limit, live);
            prop_assert!(more == 0 || (live + more) * limit <= free || (live, more) == (0, 1));
            prop_assert_eq!(free > 0 && live == 0, more > 0 && live == 0);
        }
    }
}
