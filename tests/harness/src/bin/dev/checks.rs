//! `./dev test`: format, lints and every test.

use std::{fs, process::Command, time::Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use harness::{process::Process, root, tools};

use crate::{announce, browser, cargo, prepare_runtime};

const LUA: &str = "functions/engine/src/gate/lua";
const SHELL_SCRIPTS: [&str; 4] = ["dev", ".ci/run", "deploy/run-worker", "tests/bench/baselines/serve"];

/// These set up their own Redis or their own edition, so one run is all there is.
const SET_UP_THEIR_OWN: [&str; 4] = ["topologies::", "release::", "classics::", "a_stale_replica"];
/// docs/deployment.md lists the same.
const BEYOND_PORTABLE: [(&str, &str); 5] = [
    ("a_hung_redis", "no deadline or breaker on a store"),
    ("a_hung_mysql", "no deadline or breaker on a store"),
    ("the_crowd_sends_no_query_to_mysql", "polls do the drain's work"),
    ("a_receiver_that_hangs", "a slow webhook holds up the request that sends it"),
    ("holds_expire_with_no_traffic", "no timed work without traffic or a scheduler"),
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
    /// The scenarios on a Redis Cluster of three shards.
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
            Stage::Lint => lint().await?,
            Stage::Unit => cargo(&["test", "--package", "engine"]).await?,
            Stage::Scenarios => run_in_root(&mut scenarios("standard", filter, &[])).await?,
            Stage::Cluster => {
                run_in_root(&mut scenarios("cluster", filter, &[("chaos::", "it rolls one server back")])).await?
            }
            Stage::Portable => run_in_root(&mut scenarios("portable", filter, &BEYOND_PORTABLE)).await?,
            Stage::Browser => browser::test(filter).await?,
            Stage::Bench => {
                cargo(&[&["test", "--package", "bench", "--", "--test-threads=1"], filter.as_slice()].concat()).await?
            }
            Stage::Control => control().await?,
        }
        announce(&format!("{stage:?} passed in {} s", started.elapsed().as_secs()));
    }
    if options.stage.is_none() {
        let _ = fs::remove_dir_all(root("target/scratch"));
    }
    announce(&format!("All passed on {}", runtime.name()));
    Ok(())
}

async fn lint() -> Result<()> {
    run_in_root(Command::new("cargo").args(["fmt", "--all", "--check"])).await?;
    run_in_root(tools::STYLUA.command()?.args(["--check", LUA])).await?;
    run_in_root(tools::SELENE.command()?.arg(LUA)).await?;
    run_in_root(tools::SHELLCHECK.command()?.args(SHELL_SCRIPTS)).await?;
    verify_units().await?;
    run_in_root(browser::npx().await?.args(["biome", "check", "--error-on-warnings"])).await?;
    run_in_root(browser::npx().await?.arg("tsc")).await?;
    cargo(&["clippy", "--target", "wasm32-unknown-unknown", "--package", "*-component", "--", "--deny", "warnings"])
        .await?;
    cargo(&["clippy", "--all-targets", "--", "--deny", "warnings"]).await
}

async fn verify_units() -> Result<()> {
    let Ok(analyze) = tools::from_debian("systemd", &["systemd-analyze"]).await else {
        eprintln!("Left out of this stage: deploy/systemd (systemd-analyze is not installed)");
        return Ok(());
    };
    let units =
        ["stampede.target", "stampede-http@3001.service", "stampede-worker@drain.service", "stampede-bell.service"];
    let output =
        Command::new(analyze).arg("verify").args(units).env("SYSTEMD_UNIT_PATH", root("deploy/systemd:")).output()?;
    // A wrong setting is only a warning to it.
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && !complaints.contains("stampede"), "systemd-analyze verify: {complaints}");
    Ok(())
}

fn scenarios(setup: &str, filter: Option<&str>, left_out: &[(&str, &str)]) -> Command {
    let mut test = Command::new("cargo");
    test.args(["test", "--locked", "--package", "scenarios", "--", "--test-threads=3"]).args(filter);
    let own =
        SET_UP_THEIR_OWN.iter().filter(|_| setup != "standard").map(|name| (*name, "it has run in its own set-up"));
    for (name, reason) in own.chain(left_out.iter().copied()) {
        eprintln!("Left out of this stage: {name} ({reason})");
        test.args(["--skip", name]);
    }
    test.env("STAMPEDE_SETUP", setup);
    test
}

async fn control() -> Result<()> {
    let (copy, log) = (root("target/control"), root("target/control/chaos.log"));
    fs::create_dir_all(&copy)?;
    let sources =
        [".cargo", "Cargo.lock", "Cargo.toml", "docs", "functions", "migrations", "spin.toml", "static", "tests"];
    run_in_root(Command::new("cp").arg("-R").args(sources).arg(&copy)).await?;
    for (file, guard, no_guard) in [
        ("functions/engine/src/ledger/claims.rs", "admission.admit(&claim)", "admission.admit(&claim).or(Ok(()))"),
        ("migrations/0001_sales_and_orders.sql", " AND held + sold <= stock", ""),
    ] {
        let source = fs::read_to_string(copy.join(file))?;
        ensure!(source.contains(guard), "{file} no longer holds {guard}");
        fs::write(copy.join(file), source.replace(guard, no_guard))?;
    }
    let mut build = Command::new("cargo");
    build.args(["build", "--release", "--target", "wasm32-unknown-unknown", "--package", "*-component"]);
    // Its speed does not matter, and its build is much shorter so.
    build.envs(
        [("LTO", "off"), ("OPT_LEVEL", "1"), ("CODEGEN_UNITS", "16")]
            .map(|(name, value)| (format!("CARGO_PROFILE_RELEASE_{name}"), value)),
    );
    Process::run(build.env("CARGO_TARGET_DIR", copy.join("target")).current_dir(&copy), None).await?;

    fs::write(&log, "")?;
    let mut chaos = scenarios("standard", Some("chaos::"), &[]);
    chaos.env("STAMPEDE_CONTROL", copy.join("spin.toml")).env("STAMPEDE_SEEDS", "2-20").current_dir(root(""));
    let (outcome, log) = (Process::run(&mut chaos, Some(&log)).await, fs::read_to_string(log)?);
    let breach = log.lines().find(|line| line.starts_with("oversold") || line.starts_with("over the limit"));
    ensure!(outcome.is_err() && breach.is_some(), "the chaos test did not notice that the guard was gone:\n{log}");
    announce(&format!("Without the guard: {}", breach.unwrap_or_default()));
    Ok(())
}

pub async fn run_in_root(command: &mut Command) -> Result<()> {
    Process::run(command.current_dir(root("")), None).await
}
