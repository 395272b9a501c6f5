//! Takes a gate's messages for the ledger, under a lease.

use domain::problem::Result;
use serde_json::json;

use crate::{
    answer::{Answer, Verdict},
    gates::Gate,
    inspection::Inspection,
    message::MessageId,
    scripts::sale::{INSPECT, RELEASE, TRIM},
};

const LEASE_MS: i64 = 3000;

impl Gate<'_> {
    /// With up to `count` messages, from the oldest or from the one after `after`.
    pub async fn inspect(self, count: usize, after: Option<MessageId>) -> Result<Inspection> {
        Inspection::read(&self.look(None, count, after).await?)
    }

    /// Takes or renews the lease, and then inspects. Gives `None` while another owner has it.
    pub async fn lease(self, owner: &str, count: usize, after: Option<MessageId>) -> Result<Option<Inspection>> {
        let answer = self.look(Some(owner), count, after).await?;
        (answer.verdict != Verdict::Leased).then(|| Inspection::read(&answer)).transpose()
    }

    async fn look(self, owner: Option<&str>, count: usize, after: Option<MessageId>) -> Result<Answer> {
        let start = after.map_or("-".into(), |id| id.next().to_string());
        self.run(INSPECT, &json!({"owner": owner, "lease_ms": LEASE_MS, "count": count, "start": start})).await
    }

    /// Gives whether this leaves messages with no drain.
    pub async fn release(self, owner: &str) -> Result<bool> {
        Ok(self.run(RELEASE, &json!({"owner": owner})).await?.read()?)
    }

    /// Forgets the messages up to `last`, which the ledger holds at `version`.
    pub async fn trim(self, epoch: i64, version: i64, last: MessageId) -> Result<()> {
        let args = json!({"epoch": epoch, "version": version, "keep_from": last.next().to_string()});
        self.run(TRIM, &args).await.map(drop)
    }
}
