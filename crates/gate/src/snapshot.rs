//! One moment's picture of a sale.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use domain::{
    sale::{Settings, State},
    stock::Units,
};
use serde::Deserialize;

use crate::{answer::Answer, message::MessageId, record, rules};

pub struct Snapshot {
    pub state: State,
    /// By Redis's clock.
    pub now_ms: i64,
    pub settings: Settings,
    pub orders: i64,
    /// Messages that wait for the ledger.
    pub backlog: i64,
    pub backlog_age_ms: i64,
    pub newest_message: Option<MessageId>,
    pub units: HashMap<String, Units>,
    pub outcomes: BTreeMap<String, i64>,
    /// Only an operator's snapshot has them.
    pub books: Option<Books>,
}

/// What a gate decides by, to be held against the ledger.
#[derive(Deserialize)]
pub struct Books {
    pub epoch: i64,
    pub version: i64,
    pub deferred_ms: i64,
    /// The units available, pending and held over all items.
    pub totals: [i64; 3],
    #[serde(default)]
    rules: serde_json::Value,
    /// Of each item on offer whose record can be read.
    #[serde(skip)]
    pub prices: HashMap<String, i64>,
}

impl Books {
    pub fn has_rules_of(&self, sale: &Settings) -> bool {
        rules::are_of(sale, &self.rules)
    }
}

#[derive(Deserialize)]
struct SnapshotReply<'a> {
    state: &'a str,
    now_ms: i64,
    settings: &'a str,
    orders: i64,
    backlog: i64,
    oldest: Option<&'a str>,
    newest: Option<&'a str>,
    items: Vec<(String, &'a [u8])>,
    outcomes: Vec<(String, i64)>,
    books: Option<Books>,
}

/// The scripts name a state by the refusal that it brings.
pub(crate) fn state_named(name: &str) -> Result<State> {
    Ok(if name == "not_started" { State::Upcoming } else { name.parse()? })
}

impl Snapshot {
    pub fn units_of(&self, sku: &str) -> Units {
        self.units.get(sku).copied().unwrap_or_default()
    }

    /// The items that may have claims which the ledger has not seen. A recovering gate cannot tell which have none.
    pub fn claimed_skus(self) -> HashSet<String> {
        let is_unknown = self.state == State::Recovering && self.backlog > 0;
        let skus = self.settings.items.iter().map(|item| &item.sku);
        skus.filter(|sku| is_unknown || self.units_of(sku).pending > 0).cloned().collect()
    }

    /// `None` if the gate lacks the sale's settings.
    pub(crate) fn read(answer: &Answer) -> Result<Option<Self>> {
        let Some(mut reply) = answer.read::<Option<SnapshotReply>>()? else { return Ok(None) };
        let oldest: Option<MessageId> = reply.oldest.map(str::parse).transpose()?;
        let mut units = HashMap::new();
        for (sku, record) in reply.items {
            match (record::read_item(record), &mut reply.books) {
                // The audit must get far enough to name the item.
                (Err(_), Some(_)) => {}
                (item, books) => {
                    let (its_units, price) = item?;
                    books.iter_mut().for_each(|books| books.prices.extend(price.map(|price| (sku.clone(), price))));
                    units.insert(sku, its_units);
                }
            }
        }
        Ok(Some(Self {
            state: state_named(reply.state)?,
            now_ms: reply.now_ms,
            settings: serde_json::from_str(reply.settings)?,
            orders: reply.orders,
            backlog: reply.backlog,
            backlog_age_ms: oldest.map_or(0, |oldest| (reply.now_ms - oldest.added_ms).max(0)),
            newest_message: reply.newest.map(str::parse).transpose()?,
            units,
            books: reply.books,
            outcomes: reply.outcomes.into_iter().collect(),
        }))
    }
}
