//! Formatters, linters and the type checker.

use std::process::Command;

use anyhow::{Result, ensure};
use tools::{programs, root};

use crate::{
    browser, import_cycles,
    steps::{cargo, run_in_root},
};

const LUA: &str = "crates/gate/lua";
const SHELL_SCRIPTS: [&str; 4] = ["dev", ".ci/run", "deploy/run-worker", "bench/baselines/serve"];

pub async fn run() -> Result<()> {
    run_in_root(Command::new("cargo").args(["fmt", "--all", "--check"])).await?;
    import_cycles::check()?;
    run_in_root(programs::STYLUA.command()?.args(["--check", LUA])).await?;
    run_in_root(programs::SELENE.command()?.arg(LUA)).await?;
    run_in_root(programs::SHELLCHECK.command()?.args(SHELL_SCRIPTS)).await?;
    verify_units().await?;
    run_in_root(browser::npx().await?.args(["biome", "check", "--error-on-warnings"])).await?;
    run_in_root(browser::npx().await?.arg("tsc")).await?;
    clippy(&["--target", "wasm32-wasip2", "--package", "*-component", "--package", "classics"]).await?;
    clippy(&["--target", "wasm32-unknown-unknown", "--package", "portable"]).await?;
    clippy(&["--all-targets"]).await
}

async fn clippy(selection: &[&str]) -> Result<()> {
    cargo(&[&["clippy"], selection, &["--", "--deny", "warnings"]].concat()).await
}

async fn verify_units() -> Result<()> {
    let Ok(analyze) = programs::from_debian("systemd", &["systemd-analyze"]).await else {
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
