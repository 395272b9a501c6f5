//! Formatters, linters and the type checker.

use std::{fs, process::Command};

use anyhow::{Result, ensure};
use tools::{programs, root, scratch};

use crate::{
    browser, import_cycles,
    steps::{cargo, run_in_root},
};

const LUA: &str = "crates/gate/lua";
const SHELL_SCRIPTS: [&str; 3] = ["dev", ".ci/run", "bench/baselines/serve"];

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
        eprintln!("Left out of this stage: deploy/stampede.service (systemd-analyze is not installed)");
        return Ok(());
    };
    // It looks for the program, so a copy names the one that is built here.
    let (folder, unit) = (scratch()?, fs::read_to_string(root("deploy/stampede.service"))?);
    let copy = folder.path().join("stampede.service");
    fs::write(&copy, unit.replace("/opt/stampede/bin/stampede", &root(harness::app::PROGRAM).to_string_lossy()))?;
    let output = Command::new(analyze).arg("verify").arg(copy).output()?;
    // A wrong setting is only a warning to it.
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && !complaints.contains("stampede"), "systemd-analyze verify: {complaints}");
    Ok(())
}
