//! `./dev bench`. docs/performance.md has the method and the figures.

mod crowd;
mod interfaces;
mod line;
mod load;
mod race;
mod rehearsal;
mod report;
mod rig;
mod rivals;
mod steady;

use anyhow::Result;
use clap::{Parser, Subcommand};
use harness::tools::Runtime;

use crate::rig::Rig;

/// With no command it runs race, scarcity and latency.
#[derive(Parser)]
#[command(bin_name = "./dev bench")]
struct Arguments {
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(Subcommand)]
enum Part {
    /// Orders committed a second, beside every rival.
    Race {
        /// Only the first row, for quick trials.
        #[arg(long)]
        alone: bool,
        #[arg(long, default_value_t = race::BUYERS)]
        buyers: usize,
    },
    /// 100,000 buyers for 1,000 units, beside every rival.
    Scarcity,
    /// Reply and confirmation times at half of peak load.
    Latency,
    /// 10,000 connections behind nginx.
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
    /// Sends a crowd to your own deployment.
    Rehearse(rehearsal::Rehearsal),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let race = Part::Race { alone: false, buyers: race::BUYERS };
    harness::allow_many_sockets()?;
    let parts = match Arguments::parse().part {
        Some(Part::Rehearse(plan)) => return rehearsal::rehearse(&plan).await,
        None => vec![race, Part::Scarcity, Part::Latency],
        Some(Part::All) => {
            vec![
                race,
                Part::Scarcity,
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
    if parts.iter().any(|part| matches!(part, Part::Race { alone: false, .. } | Part::Scarcity)) {
        rivals::check_baselines()?;
    }
    if matches!(Runtime::find(), Runtime::TestHost) {
        println!("These figures come from the test host, not from Spin. Do not publish them.");
    }
    let rig = Rig::start().await?;
    for part in parts {
        match part {
            Part::Race { alone, buyers } => race::plenty(&rig, buyers, alone).await?,
            Part::Scarcity => race::scarcity(&rig).await?,
            Part::Latency => steady::latency(&rig).await?,
            Part::Connections => steady::connections(&rig).await?,
            Part::Interfaces => interfaces::interfaces(&rig).await?,
            Part::Background => interfaces::background(&rig).await?,
            Part::Line => line::line(&rig).await?,
            Part::Soak => steady::soak(&rig).await?,
            Part::All | Part::Rehearse(_) => unreachable!("both were replaced above"),
        }
    }
    Ok(())
}
