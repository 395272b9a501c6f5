//! Shows that the chaos test can fail: it must, on a copy of the source that lacks the ledger's guard.

use std::{fs, process::Command};

use anyhow::{Result, ensure};
use tools::{process::Process, root};

use crate::{
    scenarios,
    steps::{announce, building, run_in_root},
};

pub async fn run() -> Result<()> {
    let (copy, log) = (root("target/control"), root("target/control/chaos.log"));
    fs::create_dir_all(&copy)?;
    let mut copying = Command::new("cp");
    copying.args(["-R", ".cargo", "Cargo.lock", "Cargo.toml", "spin.toml"]);
    run_in_root(
        copying
            .args(["bench", "cli", "crates", "docs", "functions", "migrations", "static", "tests", "xtask"])
            .arg(&copy),
    )
    .await?;
    for (file, guard, no_guard) in [
        ("crates/ledger/src/claims.rs", "guard.admit(&claim)", "guard.admit(&claim).or(Ok(()))"),
        ("migrations/0001_sales_and_orders.sql", " AND held + sold <= stock", ""),
    ] {
        let source = fs::read_to_string(copy.join(file))?;
        ensure!(source.contains(guard), "{file} no longer holds {guard}");
        fs::write(copy.join(file), source.replace(guard, no_guard))?;
    }
    let mut build = building(&copy, "wasm32-wasip2", &["*-component".into()]);
    // Its speed does not matter, and its build is much shorter so.
    for (setting, value) in [("LTO", "off"), ("OPT_LEVEL", "1"), ("CODEGEN_UNITS", "16")] {
        build.env(format!("CARGO_PROFILE_RELEASE_{setting}"), value);
    }
    Process::run(&mut build, None).await?;

    fs::write(&log, "")?;
    let mut chaos = scenarios::command("standard", Some("chaos::"), &[]);
    chaos.env("STAMPEDE_CONTROL", copy.join("spin.toml")).env("STAMPEDE_SEEDS", "2-20").current_dir(root(""));
    let (outcome, log) = (Process::run(&mut chaos, Some(&log)).await, fs::read_to_string(log)?);
    let breach = log.lines().find(|line| line.starts_with("oversold") || line.starts_with("over the limit"));
    ensure!(outcome.is_err() && breach.is_some(), "the chaos test did not notice that the guard was gone:\n{log}");
    announce(&format!("Without the guard: {}", breach.unwrap_or_default()));
    Ok(())
}
