//! `./dev test`: format, lints and every test.

use std::{fs, process::Command, time::Instant};

use anyhow::Result;
use clap::ValueEnum;
use harness::{process::Process, root, tools};

use crate::{announce, cargo, prepare_runtime};

const LUA: &str = "functions/engine/src/gate/lua";
const SHELL_SCRIPTS: [&str; 3] = ["dev", ".ci/run", "deploy/run-worker"];

#[derive(clap::Args)]
pub struct Options {
    /// Only this stage.
    stage: Option<Stage>,
    /// Only scenarios whose names hold this.
    filter: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Stage {
    Lint,
    Unit,
    Scenarios,
}

pub async fn run(options: Options) -> Result<()> {
    // A run that was killed leaves its servers' files behind.
    let _ = fs::remove_dir_all(root("target/scratch"));
    let runtime = prepare_runtime().await?;
    for &stage in Stage::value_variants().iter().filter(|stage| options.stage.is_none_or(|only| only == **stage)) {
        announce(&format!("{stage:?}"));
        let started = Instant::now();
        match stage {
            Stage::Lint => lint().await?,
            Stage::Unit => cargo(&["test", "--package", "engine"]).await?,
            Stage::Scenarios => scenarios(options.filter.as_deref()).await?,
        }
        announce(&format!("{stage:?} passed in {} s", started.elapsed().as_secs()));
    }
    let _ = fs::remove_dir_all(root("target/scratch"));
    announce(&format!("All passed on {}", runtime.name()));
    Ok(())
}

async fn lint() -> Result<()> {
    in_root(Command::new("cargo").args(["fmt", "--all", "--check"])).await?;
    in_root(tools::STYLUA.command()?.args(["--check", LUA])).await?;
    in_root(tools::SELENE.command()?.arg(".").current_dir(root(LUA))).await?;
    in_root(tools::SHELLCHECK.command()?.args(SHELL_SCRIPTS)).await?;
    let deny = ["--", "--deny", "warnings"];
    let wasm = ["clippy", "--target", "wasm32-unknown-unknown", "--package", "*-component"];
    cargo(&[&wasm[..], &deny].concat()).await?;
    cargo(&[&["clippy", "--all-targets"][..], &deny].concat()).await
}

async fn scenarios(filter: Option<&str>) -> Result<()> {
    let mut test = Command::new("cargo");
    test.args(["test", "--locked", "--package", "scenarios", "--", "--test-threads=3"]).args(filter);
    in_root(&mut test).await
}

async fn in_root(command: &mut Command) -> Result<()> {
    if command.get_current_dir().is_none() {
        command.current_dir(root(""));
    }
    Process::run(command, None).await
}
