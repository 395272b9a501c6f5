//! Questions that change nothing.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use anyhow::Context;

use super::{Caller, Gate, record, script::script};
use crate::{
    domain::{
        order::{self, Order},
        sale::{Settings, State},
        stock::Units,
    },
    problem::{Code, Result},
    value::{Fields, Value, values},
};

pub struct Status {
    pub state: State,
    /// By Redis's clock.
    pub now_ms: i64,
    pub settings: Settings,
    pub orders: i64,
    /// Claims that wait for the ledger.
    pub backlog: i64,
    pub backlog_age_ms: i64,
    pub newest_entry: Option<String>,
    pub units: HashMap<String, Units>,
    pub outcomes: BTreeMap<String, i64>,
}

/// The scripts name a state by the refusal that it brings.
pub(super) fn state_named(name: &str) -> anyhow::Result<State> {
    Ok(if name == "not_started" { State::Upcoming } else { name.parse()? })
}

impl Status {
    pub fn units_of(&self, sku: &str) -> Units {
        self.units.get(sku).copied().unwrap_or_default()
    }

    fn read(mut reply: Fields, state: &str) -> anyhow::Result<Self> {
        let state = state_named(state)?;
        let (now_ms, settings, orders, backlog) = (reply.read::<i64>()?, reply.json()?, reply.read()?, reply.read()?);
        let oldest_ms = reply.read::<Option<String>>()?.and_then(|id| id.split_once('-')?.0.parse().ok());
        let backlog_age_ms = oldest_ms.map_or(0, |oldest_ms: i64| (now_ms - oldest_ms).max(0));
        let newest_entry = reply.read()?;
        let (mut units, mut outcomes) = (HashMap::new(), BTreeMap::new());
        for (field, value) in reply.repeat(|pair| Ok((pair.read::<String>()?, pair.read::<String>()?)))? {
            if let Some(sku) = field.strip_prefix("item:") {
                let counts = value.split(' ').skip(1).map(str::parse).collect::<Result<Vec<i64>, _>>()?;
                let [stock, pending, held, sold] = counts.try_into().ok().context("an item's record is damaged")?;
                units.insert(sku.into(), Units::new(stock, pending, held, sold));
            } else if let Some(outcome) = field.strip_prefix("count:") {
                outcomes.insert(outcome.into(), value.parse()?);
            }
        }
        Ok(Self { state, now_ms, settings, orders, backlog, backlog_age_ms, newest_entry, units, outcomes })
    }
}

impl Gate<'_> {
    pub async fn public_status(self) -> Result<Rc<Status>> {
        self.app.gates.statuses.read(&*self.app.host, self.sale, self.status(Caller::Buyer)).await
    }

    pub async fn status(self, caller: Caller) -> Result<Status> {
        let (entry, mut reply) = self.run(script!(serving "status"), values![<&str>::from(caller)]).await?;
        let state = reply.read::<String>();
        if entry != "ok" {
            let problem = self.why_shut(&entry).await;
            if problem.code != Code::Recovering || state.is_err() {
                return Err(problem);
            }
        }
        Ok(Status::read(reply, &state?)?)
    }

    /// Any buyer's order: the caller checks whose it is.
    pub async fn poll(self, id: &str) -> Result<Option<Order>> {
        let ask = async |ids: Vec<String>| self.orders(Caller::Buyer, &ids).await;
        self.app.gates.polls.ask(&*self.app.host, self.sale, id.into(), ask).await
    }

    pub async fn orders(self, caller: Caller, ids: &[impl AsRef<str>]) -> Result<Vec<Option<Order>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = [caller.into()].into_iter().chain(ids.iter().map(AsRef::as_ref)).map(Value::from).collect();
        let mut reply = self.enter(script!(serving "orders"), arguments).await?;
        let is_leased = reply.read()?;
        let read = |id: &str| reply.read::<Option<String>>()?.map(|text| record::read_linked(id, &text)).transpose();
        let orders: Vec<_> = ids.iter().map(AsRef::as_ref).map(read).collect::<anyhow::Result<_>>()?;
        self.ring_if_neglected(is_leased, orders.iter().flatten()).await;
        Ok(orders)
    }

    /// Newest first, with the id at which the next page starts.
    pub async fn orders_of(self, buyer: &str, start: &str, limit: i64) -> Result<(Vec<Order>, Option<String>)> {
        let mut reply = self.enter(script!(serving "buyer_orders"), values![buyer, start, limit]).await?;
        let (is_leased, next): (bool, String) = (reply.read()?, reply.read()?);
        let orders = reply.repeat(|pair| record::read(&pair.read::<String>()?, &pair.read::<String>()?))?;
        if orders.iter().any(|order| order.buyer != buyer) {
            return Ok((Vec::new(), None));
        }
        self.ring_if_neglected(is_leased, orders.iter()).await;
        Ok((orders, Some(next).filter(|next| !next.is_empty())))
    }

    async fn ring_if_neglected(self, is_leased: bool, mut orders: impl Iterator<Item = &Order>) {
        if !is_leased && orders.any(|order| order.status == order::Status::Pending) {
            self.ring().await;
        }
    }

    /// Each buyer's units kept and holds lapsed.
    pub async fn tallies(self, buyers: impl Iterator<Item = &str>) -> Result<Vec<(i64, i64)>> {
        let reply = self.enter(script!(serving "buyers"), buyers.map(Value::from).collect()).await?;
        Ok(reply.repeat(|pair| Ok((pair.read()?, pair.read()?)))?)
    }

    /// Starts and ends at the cursor "0".
    pub async fn scan_orders(self, cursor: &str) -> Result<(String, Vec<Order>)> {
        let mut reply = self.enter(script!(serving "scan"), values![cursor]).await?;
        let next = reply.read()?;
        Ok((next, reply.repeat(|pair| record::read_linked(&pair.read::<String>()?, &pair.read::<String>()?))?))
    }
}
