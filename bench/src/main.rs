//! `./dev bench`. docs/performance.md has the method and the figures.

mod background;
mod classics;
mod cost;
mod interfaces;
mod journey;
mod line;
mod race;
mod report;
mod rig;
mod rivals;
mod rounds;
mod run;
mod scarcity;
mod slow_log;
mod steady;
mod usage;

use anyhow::Result;
use clap::{Parser, Subcommand};
use harness::runtime::Runtime;

use crate::{rig::Rig, rounds::Rounds};

/// With no command it runs race, scarcity and latency.
#[derive(Parser)]
#[command(bin_name = "./dev bench")]
struct Arguments {
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(Subcommand)]
enum Part {
    /// Paid orders, purchases and payments a second, beside every rival.
    Race {
        #[command(flatten)]
        rounds: Rounds,
        #[arg(long, default_value_t = race::BUYERS)]
        buyers: usize,
    },
    /// 100,000 buyers for 1,000 units, beside every rival.
    Scarcity(Rounds),
    /// Processor time for each order, beside the released commit.
    Cost(Rounds),
    /// Each step's time, alone and at half of the journey's peak.
    Latency,
    /// 5,000 and 15,000 connections at once.
    Connections,
    /// Each interface at 1,000 and 1,000,000 orders, with 1,000 sales, and in the portable edition.
    Interfaces,
    /// Expiry and webhooks.
    Background,
    /// A line of 1,000,000.
    Line,
    /// Memory over ten minutes.
    Soak,
    /// Every part above.
    All,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (race, scarcity) =
        (Part::Race { rounds: Rounds::default(), buyers: race::BUYERS }, Part::Scarcity(Rounds::default()));
    harness::process::allow_many_files()?;
    let parts = match Arguments::parse().part {
        None => vec![race, scarcity, Part::Latency],
        Some(Part::All) => {
            vec![
                race,
                scarcity,
                Part::Cost(Rounds::default()),
                Part::Latency,
                Part::Connections,
                Part::Interfaces,
                Part::Background,
                Part::Line,
                Part::Soak,
            ]
        }
        Some(part) => vec![part],
    };
    if parts
        .iter()
        .any(|part| matches!(part, Part::Race { rounds, .. } | Part::Scarcity(rounds) if rivals::BASELINES.iter().any(|name| rounds.has(name))))
    {
        rivals::check_baselines()?;
    }
    if matches!(Runtime::find(), Runtime::TestHost) {
        println!("These figures come from the test host, not from Spin. Do not publish them.");
    }
    let rig = Rig::start().await?;
    for part in parts {
        match part {
            Part::Race { rounds, buyers } => race::race(&rig, buyers, &rounds).await?,
            Part::Scarcity(rounds) => scarcity::scarcity(&rig, &rounds).await?,
            Part::Cost(rounds) => cost::cost(&rig, &rounds).await?,
            Part::Latency => steady::latency(&rig).await?,
            Part::Connections => steady::connections(&rig).await?,
            Part::Interfaces => interfaces::interfaces(&rig).await?,
            Part::Background => background::background(&rig).await?,
            Part::Line => line::line(&rig).await?,
            Part::Soak => steady::soak(&rig).await?,
            Part::All => unreachable!("it was replaced above"),
        }
    }
    Ok(())
}
