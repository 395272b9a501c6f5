//! Runs tests/scenarios in one set-up.

use std::process::Command;

use anyhow::Result;

use crate::{released, steps::run_in_root};

/// These set up their own Redis, edition or front, so one run is all there is.
const SET_UP_THEIR_OWN: [&str; 9] = [
    "a_migration_can_be_interrupted",
    "a_change_made_by_hand",
    "an_account_that_may_drop",
    "front::",
    "program::",
    "topologies::",
    "failovers::",
    "release::",
    "a_stale_replica",
];
pub async fn run(setup: &str, filter: Option<&str>, left_out: &[(&str, &str)]) -> Result<()> {
    released::build().await?;
    run_in_root(&mut command(setup, filter, left_out)).await
}

pub fn command(setup: &str, filter: Option<&str>, left_out: &[(&str, &str)]) -> Command {
    let mut test = Command::new("cargo");
    // Most of a scenario's time on a cluster is the wait for its nodes to agree.
    let threads = if setup == "cluster" { "--test-threads=5" } else { "--test-threads=3" };
    test.args(["test", "--locked", "--package", "scenarios", "--", threads]).args(filter);
    let own =
        SET_UP_THEIR_OWN.iter().filter(|_| setup != "standard").map(|name| (*name, "it has run in its own set-up"));
    for (name, reason) in own.chain(left_out.iter().copied()) {
        eprintln!("Left out of this stage: {name} ({reason})");
        test.args(["--skip", name]);
    }
    test.env("STAMPEDE_SETUP", setup);
    test
}
