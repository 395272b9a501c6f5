//! A sale as the API shows it: its settings, with its state and counts.

use std::collections::{BTreeMap, HashMap};

use domain::{
    line::Line,
    sale::{Item, Settings, State},
    stock::Units,
    time::Time,
};
use gate::Snapshot;
use ledger::sales::Sale;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SaleWith{Counts}")]
pub struct SaleView<Counts> {
    id: String,
    /// By the clock that opens and closes the sale.
    now: Time,
    state: State,
    #[serde(flatten)]
    settings: Settings,
    items: Vec<ItemView<Counts>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ItemWith{Counts}")]
struct ItemView<Counts> {
    #[serde(flatten)]
    item: Item,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize, JsonSchema)]
pub struct PublicCounts {
    available: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct AllCounts {
    available: i64,
    pending: i64,
    held: i64,
    sold: i64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OperatorsSale")]
pub struct OperatorsView {
    #[serde(flatten)]
    sale: SaleView<AllCounts>,
    #[serde(flatten)]
    totals: Units,
    /// Rows in the ledger.
    orders: i64,
    /// Claims that wait for the ledger.
    backlog: i64,
    backlog_age_ms: i64,
    /// Purchases by outcome.
    outcomes: BTreeMap<String, i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line_counts: Option<LineCounts>,
}

#[derive(Serialize, JsonSchema)]
struct LineCounts {
    entrants: i64,
    /// How many have been given their turn.
    admitted: i64,
    /// Null until the list is frozen.
    shuffled: Option<i64>,
    seed_hash: String,
}

/// What the operator's view has beside the settings. A PUT passes over these, so a view can be sent back.
pub const READ_ONLY: &[&str] = &[
    "id",
    "now",
    "state",
    "stock",
    "available",
    "pending",
    "held",
    "sold",
    "orders",
    "backlog",
    "backlog_age_ms",
    "outcomes",
    "line_counts",
    "items[].available",
    "items[].pending",
    "items[].held",
    "items[].sold",
];

pub type PublicView = SaleView<PublicCounts>;

impl<Counts> SaleView<Counts> {
    fn new(id: &str, now_ms: i64, state: State, mut settings: Settings, counts: impl Fn(&str) -> Counts) -> Self {
        let items = settings.items.drain(..).map(|item| ItemView { counts: counts(&item.sku), item }).collect();
        Self { id: id.into(), now: Time(now_ms), state, settings, items }
    }
}

pub fn public(id: &str, snapshot: &Snapshot) -> PublicView {
    let is_known = snapshot.state != State::Recovering;
    let counts = |sku: &str| PublicCounts { available: if is_known { snapshot.units_of(sku).available } else { 0 } };
    SaleView::new(id, snapshot.now_ms, snapshot.state, snapshot.settings.clone(), counts)
}

/// The gate's counts include pending claims. The ledger's serve when there is no open gate.
pub fn for_operator(
    sale: Sale,
    ledger_units: HashMap<String, Units>,
    snapshot: Option<Snapshot>,
    now_ms: i64,
) -> OperatorsView {
    let fallback = if sale.retire_ms.is_some() { State::Recovering } else { State::Ended };
    let (now_ms, state, units, backlog, backlog_age_ms, outcomes) = match snapshot {
        Some(gate) => {
            let units = if gate.state == State::Recovering { ledger_units } else { gate.units };
            (gate.now_ms, gate.state, units, gate.backlog, gate.backlog_age_ms, gate.outcomes)
        }
        None => (now_ms, fallback, ledger_units, 0, 0, BTreeMap::new()),
    };
    let counts = |sku: &str| {
        let Units { available, pending, held, sold, .. } = units.get(sku).copied().unwrap_or_default();
        AllCounts { available, pending, held, sold }
    };
    let (orders, totals) = (sale.order_count, Units::total(units.values()));
    let line_counts = sale.line.map(|Line { entrants, admitted, shuffled, seed_hash, .. }| LineCounts {
        entrants,
        admitted,
        shuffled,
        seed_hash,
    });
    let sale = SaleView::new(&sale.id, now_ms, state, sale.settings, counts);
    OperatorsView { sale, totals, orders, backlog, backlog_age_ms, outcomes, line_counts }
}
