//! `stampede`, the program that operators run. docs/deployment.md is its manual.

mod allow_lists;
mod front;
mod init;
mod manifest;
mod operator;
mod rehearse;
mod say;
mod serve;
mod settings;
mod spin;
mod stores;
mod supervision;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::settings::{Settings, Sources};

/// Runs Stampede, a flash-sale engine. Settings come from stampede.toml, and SPIN_VARIABLE_* win over them.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Subcommand)]
enum Command {
    /// Writes stampede.toml, with fresh secrets.
    Init(init::Options),
    /// Migrates, starts and watches Spin, and listens.
    Serve(serve::Options),
    /// Checks the set-up, and says how to mend each fault.
    Doctor,
    /// Brings the database's schema up to date.
    Migrate,
    /// Sends a crowd to your own deployment.
    Rehearse(rehearse::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = run(Arguments::parse()).await;
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn run(Arguments { command, sources }: Arguments) -> Result<()> {
    process::allow_many_files()?;
    match command {
        Command::Init(options) => init::run(&sources, &options),
        Command::Serve(options) => serve::run(&Settings::read(&sources)?, &options).await,
        Command::Doctor => operator::doctor(&Settings::read(&sources)?).await,
        Command::Migrate => operator::migrate(&Settings::read(&sources)?).await,
        Command::Rehearse(options) => rehearse::run(&Settings::read(&sources)?, &options).await,
    }
}
