//! What Redis holds for all sales: which exist, which want the drain, and the workers' heartbeats.

use strum::IntoStaticStr;

use super::script::{Script, script};
use crate::{
    app::App,
    domain::sale::Access,
    problem::Result,
    value::{Fields, Value, values},
};

/// In the order in which the prelude names them. No sale can have the tag.
const KEYS: (&str, &[&str]) =
    ("_", &["replid", "sales", "listed", "wanted", "drain", "notify", "drain_rung", "notify_rung"]);
const HEARTBEAT_MS: i64 = 2500;
const RING_PAUSE_MS: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Listing {
    Listed,
    Unlisted,
    Gone,
}

#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Worker {
    Drain,
    Notify,
}

pub struct Pulse {
    pub has_catalogue: bool,
    pub drain: bool,
    pub notify: bool,
}

impl From<Access> for Listing {
    fn from(access: Access) -> Self {
        if access == Access::Public { Self::Listed } else { Self::Unlisted }
    }
}

/// Gives whether the catalogue can be trusted, and the rest of the reply.
async fn run(app: &App, script: &Script, arguments: Vec<Value>) -> Result<(bool, Fields)> {
    let mut reply = app.redis.run(app, script, KEYS, arguments).await?;
    Ok((reply.read::<String>()? == "ok", reply))
}

/// `None` means that the catalogue cannot tell.
pub async fn holds(app: &App, sale: &str) -> Result<Option<bool>> {
    let (is_trusted, mut reply) = run(app, script!(catalogue "find"), values![sale]).await?;
    let is_held = reply.read()?;
    Ok((is_held || is_trusted).then_some(is_held))
}

/// Whether the catalogue can be trusted, and the ids in it. Without a limit it gives them all.
pub async fn ids(app: &App, only_listed: bool, after: &str, limit: Option<i64>) -> Result<(bool, Vec<String>)> {
    let arguments = values![if only_listed { "listed" } else { "sales" }, after, limit.unwrap_or(-1)];
    let (is_trusted, reply) = run(app, script!(catalogue "list"), arguments).await?;
    Ok((is_trusted, reply.repeat(Fields::read)?))
}

pub async fn amend(app: &App, changes: &[(&str, Listing)], is_whole: bool) -> Result<()> {
    let mut arguments = values![if is_whole { "whole" } else { "" }];
    arguments.extend(changes.iter().flat_map(|&(sale, listing)| values![sale, <&str>::from(listing)]));
    run(app, script!(catalogue "amend"), arguments).await.map(drop)
}

/// `sale` may be empty.
pub async fn ring(app: &App, sale: &str) -> Result<Pulse> {
    app.gates.rang_ms.set(app.host.now_ms());
    let (has_catalogue, mut reply) = run(app, script!(catalogue "ring"), values![sale]).await?;
    Ok(Pulse { has_catalogue, drain: reply.read()?, notify: reply.read()? })
}

pub async fn ring_if_due(app: &App) {
    if (app.host.now_ms() - app.gates.rang_ms.get()).abs() >= RING_PAUSE_MS
        && let Err(problem) = ring(app, "").await
    {
        app.log_failure("ring", &problem);
    }
}

pub async fn take_wanted(app: &App) -> Result<Vec<String>> {
    Ok(run(app, script!(catalogue "wanted"), values![]).await?.1.repeat(Fields::read)?)
}

pub async fn beat(app: &App, worker: Worker) -> Result<()> {
    run(app, script!(catalogue "beat"), values![<&str>::from(worker), HEARTBEAT_MS]).await.map(drop)
}

pub async fn take_sweep(app: &App) -> Result<bool> {
    Ok(run(app, script!(catalogue "take_sweep"), values![]).await?.1.read()?)
}
