//! What workers do to a gate: take its claims, copy the ledger's changes into it, and start it afresh.

use anyhow::Context;
use strum::{EnumString, IntoStaticStr};

use super::{Gate, Queued, record, rules, script::script};
use crate::{
    domain::update::{Row, Update},
    problem::Result,
    value::{Fields, Value, values},
};

const LEASE_MS: i64 = 3000;
/// Keeps one script to a few milliseconds.
const ROWS_PER_CALL: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Missing,
    Open,
    /// Takes no claims, and keeps its records.
    Sealed,
    /// Takes no claims, and will lose its records.
    Condemned,
    /// Is catching up with the ledger.
    Loading,
}

pub struct Condition {
    /// False if Redis may have gone back in time.
    pub is_trusted: bool,
    pub phase: Phase,
    pub epoch: i64,
    pub version: i64,
    pub is_damaged: bool,
    pub backlog: i64,
    /// By Redis's clock, when the entries were read.
    pub now_ms: i64,
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub id: String,
    pub payload: Vec<u8>,
}

impl Entry {
    pub fn read(&self) -> anyhow::Result<Queued> {
        record::read_queued(&self.payload)
    }

    /// The ids of a stream are two numbers.
    pub fn position(id: &str) -> anyhow::Result<(u64, u64)> {
        let (ms, sequence) = id.split_once('-').context("a stream id has no dash")?;
        Ok((ms.parse()?, sequence.parse()?))
    }

    fn id_after(&self) -> anyhow::Result<String> {
        Self::position(&self.id).map(|(ms, sequence)| format!("{ms}-{}", sequence + 1))
    }
}

impl Condition {
    /// Whether copying the ledger's newer rows is all that the gate needs.
    pub fn follows(&self, epoch: i64, version: i64) -> bool {
        let is_live = matches!(self.phase, Phase::Open | Phase::Loading);
        is_live && self.is_trusted && !self.is_damaged && self.epoch == epoch && self.version <= version
    }

    fn read(trust: &str, mut reply: Fields) -> anyhow::Result<Self> {
        Ok(Self {
            is_trusted: trust == "ok",
            phase: reply.parse()?,
            epoch: reply.read()?,
            version: reply.read()?,
            is_damaged: reply.read()?,
            backlog: reply.read()?,
            now_ms: reply.read()?,
            entries: reply.repeat(|pair| Ok(Entry { id: pair.read()?, payload: pair.read()? }))?,
        })
    }
}

impl Gate<'_> {
    /// With up to `entries` claims, from the oldest or from the one after `after`.
    pub async fn inspect(self, entries: usize, after: Option<&Entry>) -> Result<Condition> {
        let (trust, reply) = self.look("", entries, after).await?;
        Ok(Condition::read(&trust, reply)?)
    }

    /// Takes or renews the lease, and then inspects. Gives `None` while another owner has it.
    pub async fn lease(self, owner: &str, entries: usize, after: Option<&Entry>) -> Result<Option<Condition>> {
        let (trust, reply) = self.look(owner, entries, after).await?;
        Ok((trust != "leased").then(|| Condition::read(&trust, reply)).transpose()?)
    }

    async fn look(self, owner: &str, entries: usize, after: Option<&Entry>) -> Result<(String, Fields)> {
        let start = after.map_or(Ok("-".into()), Entry::id_after)?;
        self.run(script!(upkeep "inspect"), values![owner, LEASE_MS, entries, start]).await
    }

    /// Gives whether this leaves claims with no drain.
    pub async fn release(self, owner: &str) -> Result<bool> {
        Ok(self.run(script!(upkeep "release"), values![owner]).await?.1.read()?)
    }

    /// Gives false if the gate is not at the update's epoch and first version.
    pub async fn apply(self, update: &Update) -> Result<bool> {
        let (mut version, mut rest) = (update.from_version, &update.rows[..]);
        loop {
            let rows = rest.split_off(..rest.len().min(ROWS_PER_CALL)).unwrap_or_default();
            let is_last = rest.is_empty();
            let reached = rows.last().filter(|_| !is_last).map_or(update.to_version, Row::version);
            let mut arguments =
                values![update.epoch, version, reached, if is_last && update.opens { "open" } else { "" }];
            arguments.extend(match update.settings.as_ref().filter(|_| is_last) {
                Some(sale) => values![serde_json::json!(sale).to_string(), rules::rules(sale), rules::offers(sale)],
                None => values!["", "", ""],
            });
            let line = update.line.as_ref().filter(|_| is_last).map(|line| serde_json::json!(line).to_string());
            arguments.push(line.unwrap_or_default().into());
            arguments.extend(rows.iter().flat_map(|row| match row {
                Row::Order(order) => [Value::from(&order.id), (&order.buyer).into(), record::write(order).into()],
                Row::Entrant(entrant) => ["".into(), (&entrant.buyer).into(), record::write_entrant(entrant).into()],
            }));
            let is_applied: bool = self.run(script!(upkeep "apply"), arguments).await?.1.read()?;
            if is_last || !is_applied {
                return Ok(is_applied);
            }
            version = reached;
        }
    }

    /// Forgets the claims up to `last`, which the ledger holds at `version`.
    pub async fn trim(self, epoch: i64, version: i64, last: &Entry) -> Result<()> {
        self.run(script!(upkeep "trim"), values![epoch, version, last.id_after()?]).await.map(drop)
    }

    pub async fn shut(self, phase: Phase) -> Result<()> {
        self.run(script!(upkeep "seal"), values![<&str>::from(phase)]).await.map(drop)
    }

    pub async fn reset(self, new_epoch: i64, epoch: i64, version: i64) -> Result<()> {
        self.run(script!(upkeep "reset"), values![new_epoch, epoch, version]).await.map(drop)
    }

    /// Gives false if a claim still waits.
    pub async fn retire(self) -> Result<bool> {
        Ok(self.run(script!(upkeep "retire"), values![]).await?.1.read()?)
    }
}
