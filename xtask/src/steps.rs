//! What the commands have in common.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use tools::{process::Process, root, runtime::Runtime};

pub fn announce(step: &str) {
    eprintln!("==> {step}");
}

pub async fn cargo(arguments: &[&str]) -> Result<()> {
    run_in_root(Command::new("cargo").arg(arguments[0]).arg("--locked").args(&arguments[1..])).await
}

pub async fn prepare_runtime() -> Result<Runtime> {
    let runtime = Runtime::find();
    announce(&format!("Running on {}", runtime.name()));
    // A scenario that runs this program does so under a `./dev test` that has built it.
    if matches!(runtime, Runtime::TestHost) && env::var_os("STAMPEDE_SETUP").is_none() {
        announce("Building the test host, which takes some minutes the first time");
        cargo(&["build", "--package", "test-host"]).await?;
    }
    Ok(runtime)
}

pub async fn run_in_root(command: &mut Command) -> Result<()> {
    Process::run(command.current_dir(root("")), None).await
}

/// The benchmark's rivals that run on Spin.
pub async fn build_classics() -> Result<()> {
    cargo(&["build", "--release", "--target", "wasm32-wasip2", "--package", "classics"]).await
}

/// A path from the command line, which is relative to where `./dev` was called.
pub fn as_given(path: &Path) -> PathBuf {
    env::var_os("DEV_CALLED_FROM").map_or_default(PathBuf::from).join(path)
}

/// The command that builds components in another copy of the source.
pub fn building(copy: &Path, target: &str, packages: &[String]) -> Command {
    let mut build = Command::new("cargo");
    build.args(["build", "--locked", "--release", "--target", target]);
    build.args(packages.iter().map(|package| format!("--package={package}")));
    build.env("CARGO_TARGET_DIR", copy.join("target")).current_dir(copy);
    build
}
