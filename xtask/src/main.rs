//! The commands of `./dev`.

mod browser;
mod checks;
mod control;
mod import_cycles;
mod lint;
mod package;
mod released;
mod scenarios;
mod steps;
mod up;

use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use tools::{process::Process, root};

use crate::steps::{build_classics, cargo, prepare_runtime};

#[derive(Parser)]
#[command(name = "./dev", bin_name = "./dev", about = "Builds, runs and tests Stampede.")]
enum Task {
    /// Starts Redis, MySQL and the app on loopback, with a demo sale.
    Up(up::Options),
    /// Checks format and lints, and runs every test.
    Test(checks::Options),
    /// Builds the components.
    Build {
        /// [default: both]
        #[arg(value_parser = ["standard", "portable"])]
        edition: Option<String>,
    },
    /// Writes a release archive.
    Package(package::Options),
    /// Measures Stampede beside its rivals. `./dev bench help` lists the parts.
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Up(options) => up::run(options).await,
        Task::Test(options) => checks::run(options).await,
        Task::Bench { arguments } => bench(&arguments).await,
        Task::Package(options) => package::run(options).await,
        // The shell part has done it.
        Task::Build { .. } => Ok(()),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn bench(arguments: &[String]) -> Result<()> {
    if arguments.first().is_some_and(|part| part == "rehearse") {
        return Process::run(Command::new(root(harness::app::PROGRAM)).args(arguments), None).await;
    }
    prepare_runtime().await?;
    build_classics().await?;
    if arguments.first().is_some_and(|part| ["cost", "all"].contains(&part.as_str())) {
        released::build().await?;
    }
    cargo(&["build", "--package", "bench"]).await?;
    Process::run(Command::new(root("target/debug/bench")).args(arguments), None).await
}
