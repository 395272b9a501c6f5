//! `./dev test`: format, lints and every test.

use std::{fs, time::Instant};

use anyhow::Result;
use clap::ValueEnum;
use tools::root;

use crate::{
    browser, control, lint, scenarios,
    steps::{announce, build_classics, cargo, prepare_runtime},
};

/// docs/deployment.md lists the same.
const BEYOND_PORTABLE: [(&str, &str); 6] = [
    ("a_hung_redis", "no deadline or breaker on a store"),
    ("a_hung_mysql", "no deadline or breaker on a store"),
    ("the_crowd_sends_no_query_to_mysql", "polls do the drain's work"),
    ("a_receiver_that_hangs", "a slow webhook holds up the request that sends it"),
    ("holds_expire_with_no_traffic", "no timed work without traffic or a scheduler"),
    ("an_unreported_outage", "no drain to notice an outage that no request meets"),
];

const BESIDE_CLUSTER: [(&str, &str); 4] = [
    ("chaos::", "it rolls one server back"),
    ("export::", "Redis plays no part"),
    ("migrations::", "Redis plays no part"),
    ("webhooks::", "Redis plays no part"),
];

#[derive(clap::Args)]
pub struct Options {
    /// Only this stage.
    stage: Option<Stage>,
    /// Only tests whose names hold this.
    filter: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Stage {
    Lint,
    Unit,
    Scenarios,
    /// The scenarios on a Redis Cluster of three shards, and on plain Spin with no front.
    Cluster,
    /// The scenarios on the portable edition.
    Portable,
    Browser,
    /// The benchmark's commands, on small crowds.
    Bench,
    /// Only when named: the chaos test must fail on a copy of the source that lacks the ledger's guard.
    Control,
}

pub async fn run(options: Options) -> Result<()> {
    let (runtime, filter) = (prepare_runtime().await?, options.filter.as_deref());
    let is_chosen = |stage: &&Stage| options.stage.map_or(**stage != Stage::Control, |only| only == **stage);
    for &stage in Stage::value_variants().iter().filter(is_chosen) {
        announce(&format!("{stage:?}"));
        let started = Instant::now();
        match stage {
            Stage::Lint => lint::run().await?,
            Stage::Unit => unit().await?,
            Stage::Scenarios => scenarios::run("standard", filter, &[]).await?,
            Stage::Cluster => scenarios::run("cluster", filter, &BESIDE_CLUSTER).await?,
            Stage::Portable => scenarios::run("portable", filter, &BEYOND_PORTABLE).await?,
            Stage::Browser => browser::test(filter).await?,
            Stage::Bench => {
                build_classics().await?;
                cargo(&[&["test", "--package", "bench", "--", "--test-threads=1"], filter.as_slice()].concat()).await?
            }
            Stage::Control => control::run().await?,
        }
        announce(&format!("{stage:?} passed in {} s", started.elapsed().as_secs()));
    }
    if options.stage.is_none() {
        let _ = fs::remove_dir_all(root("target/scratch"));
    }
    announce(&format!("All passed on {}", runtime.name()));
    Ok(())
}

async fn unit() -> Result<()> {
    let packages =
        ["api", "batch", "domain", "gate", "host", "stampede", "xtask"].map(|package| ["--package", package]);
    cargo(&[&["test"], packages.as_flattened()].concat()).await
}
