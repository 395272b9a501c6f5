//! The commands of `./dev`.

mod browser;
mod checks;
mod up;

use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use harness::{process::Process, root, tools::Runtime};
use tokio::signal::unix::{SignalKind, signal};

#[derive(Parser)]
#[command(name = "./dev", bin_name = "./dev", about = "Builds, runs and tests Stampede.")]
enum Task {
    /// Starts Redis, MySQL and the app on loopback, with a demo sale.
    Up(up::Options),
    /// Checks format and lints, and runs every test.
    Test(checks::Options),
    /// Builds the components.
    Build,
    /// Writes a release archive into target/.
    Package,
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
        Task::Package => {
            harness::package::write(&root("target")).await.map(|archive| println!("{}", archive.display()))
        }
        // The shell part has done it.
        Task::Build => Ok(()),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn bench(arguments: &[String]) -> Result<()> {
    prepare_runtime().await?;
    cargo(&["build", "--package", "bench"]).await?;
    Process::run(Command::new(root("target/debug/bench")).args(arguments), None).await
}

fn announce(step: &str) {
    eprintln!("==> {step}");
}

async fn cargo(arguments: &[&str]) -> Result<()> {
    let mut cargo = Command::new("cargo");
    Process::run(cargo.arg(arguments[0]).arg("--locked").args(&arguments[1..]).current_dir(root("")), None).await
}

async fn prepare_runtime() -> Result<Runtime> {
    let runtime = Runtime::find();
    announce(&format!("Running on {}", runtime.name()));
    // A scenario that runs this program does so under a `./dev test` that has built it.
    if matches!(runtime, Runtime::TestHost) && std::env::var_os("STAMPEDE_SETUP").is_none() {
        announce("Building the test host, which takes some minutes the first time");
        cargo(&["build", "--package", "test-host"]).await?;
    }
    Ok(runtime)
}

fn interruption() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
