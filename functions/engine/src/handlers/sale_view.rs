//! A sale as the API shows it: its settings, with its state and counts.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::{
    domain::{
        sale::{Item, Settings, State},
        stock::Units,
        time::Time,
    },
    gate::Status,
};

#[derive(Serialize)]
pub struct SaleView<Counts> {
    id: String,
    /// By the clock that opens and closes the sale.
    now: Time,
    state: State,
    #[serde(flatten)]
    settings: Settings,
    items: Vec<ItemView<Counts>>,
}

#[derive(Serialize)]
struct ItemView<Counts> {
    #[serde(flatten)]
    item: Item,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize)]
pub struct PublicCounts {
    available: i64,
}

#[derive(Serialize)]
pub struct AllCounts {
    available: i64,
    pending: i64,
    held: i64,
    sold: i64,
}

#[derive(Serialize)]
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
}

impl<Counts> SaleView<Counts> {
    fn new(id: &str, now_ms: i64, state: State, mut settings: Settings, counts: impl Fn(&str) -> Counts) -> Self {
        let items = settings.items.drain(..).map(|item| ItemView { counts: counts(&item.sku), item }).collect();
        Self { id: id.into(), now: Time(now_ms), state, settings, items }
    }
}

pub fn public(id: &str, status: &Status) -> SaleView<PublicCounts> {
    let is_known = status.state != State::Recovering;
    let counts = |sku: &str| PublicCounts { available: if is_known { status.units_of(sku).available } else { 0 } };
    SaleView::new(id, status.now_ms, status.state, status.settings.clone(), counts)
}

/// The gate's counts include pending claims. The ledger's serve when there is no open gate.
pub fn for_operator(
    sale: crate::ledger::sales::Sale,
    ledger_units: HashMap<String, Units>,
    status: Option<Status>,
    now_ms: i64,
) -> OperatorsView {
    let fallback = if sale.retire_ms.is_some() { State::Recovering } else { State::Ended };
    let (now_ms, state, units, backlog, backlog_age_ms, outcomes) = match status {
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
    let sale = SaleView::new(&sale.id, now_ms, state, sale.settings, counts);
    OperatorsView { sale, totals, orders, backlog, backlog_age_ms, outcomes }
}
