//! What every script answers: a verdict, and a body in MessagePack.

use anyhow::{Context, Result, anyhow};
use host::value::{Fields, Value};
use serde::Deserialize;
use strum::EnumString;

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// The keys were filled under another replication id, so Redis may have gone back in time.
    Foreign,
    /// The gate is not open, or the catalogue was never filled.
    Closed,
    /// The sale does not exist for buyers.
    Hidden,
    NoLine,
    HasLine,
    /// Another drain has the lease.
    Leased,
    /// The script stopped at damage, and may have done a part of its work. The body is Redis's error.
    #[strum(disabled)]
    Damaged,
}

pub struct Answer {
    pub verdict: Verdict,
    body: Vec<u8>,
}

impl Answer {
    pub fn new(reply: Vec<Value>) -> Result<Self> {
        let mut reply = Fields::from(reply);
        Ok(Self { verdict: reply.parse()?, body: reply.read()? })
    }

    pub fn damaged(error: &anyhow::Error) -> Self {
        Self { verdict: Verdict::Damaged, body: error.to_string().into() }
    }

    pub fn damage(&self) -> Option<anyhow::Error> {
        (self.verdict == Verdict::Damaged).then(|| anyhow!("{}", self.body.escape_ascii()))
    }

    pub fn read<'a, Body: Deserialize<'a>>(&'a self) -> Result<Body> {
        rmp_serde::from_slice(&self.body).context("a script's reply cannot be read")
    }
}
