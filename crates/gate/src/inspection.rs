//! How a gate stands, as a worker needs to know it.

use domain::problem::Result;
use serde::{Deserialize, Serialize};

use crate::{
    answer::{Answer, Verdict},
    layout::FORM,
    message::Message,
};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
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

pub struct Inspection {
    /// False if Redis may have gone back in time.
    pub is_trusted: bool,
    /// An earlier release wrote it. Its phase then reads as condemned.
    pub has_earlier_form: bool,
    pub phase: Phase,
    pub epoch: i64,
    pub version: i64,
    pub is_damaged: bool,
    pub backlog: i64,
    /// By Redis's clock, when the messages were read.
    pub now_ms: i64,
    /// By the same clock, the oldest failure to take a payment that the ledger has not heard of.
    pub failing_since_ms: Option<i64>,
    pub messages: Vec<Message>,
}

#[derive(Deserialize)]
struct InspectReply<'a> {
    form: u8,
    phase: Phase,
    epoch: i64,
    version: i64,
    is_damaged: bool,
    backlog: i64,
    now_ms: i64,
    failing_since_ms: Option<i64>,
    #[serde(borrow)]
    messages: Vec<(&'a str, Vec<&'a [u8]>)>,
}

impl Inspection {
    /// Whether copying the ledger's newer rows is all that the gate needs.
    pub fn follows(&self, epoch: i64, version: i64) -> bool {
        let is_live = matches!(self.phase, Phase::Open | Phase::Loading);
        is_live && self.is_trusted && !self.is_damaged && self.epoch == epoch && self.version <= version
    }

    /// Whether a gate on another server has been given a later epoch, though this server has not gone back.
    pub fn is_superseded(&self, epoch: i64) -> bool {
        self.is_trusted && (1..epoch).contains(&self.epoch)
    }

    pub(crate) fn read(answer: &Answer) -> Result<Self> {
        let InspectReply { form, phase, epoch, version, is_damaged, backlog, now_ms, failing_since_ms, messages } =
            answer.read()?;
        let messages = messages.iter().map(|(id, fields)| Message::read(id, fields)).collect::<Result<_>>()?;
        let (is_trusted, has_earlier_form) = (answer.verdict == Verdict::Ok, form < FORM);
        Ok(Self {
            is_trusted,
            has_earlier_form,
            phase,
            epoch,
            version,
            is_damaged,
            backlog,
            now_ms,
            failing_since_ms,
            messages,
        })
    }
}
