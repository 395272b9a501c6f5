//! A machine's speed drifts, so the designs take turns, and each is judged by its median run.

use anyhow::{Result, ensure};

use crate::{report::whole, run::Run};

pub const ROUNDS: usize = 3;

#[derive(Default, clap::Args)]
pub struct Rounds {
    /// Runs only the rows whose names end in one of these, such as journey,bulk,floor.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// How often to run each design that a ratio is taken from. [default: 3, and 5 for cost]
    #[arg(long)]
    rounds: Option<usize>,
}

impl Rounds {
    pub fn has(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|end| name.to_lowercase().ends_with(&end.trim().to_lowercase()))
    }

    /// Gives the median run of each design, by `rate`. Those that are not `repeated` run once.
    pub async fn run(
        &self,
        names: &[&'static str],
        (repeated, usual_rounds): (&[&str], usize),
        rate: fn(&Run) -> f64,
        run: impl AsyncFn(&str) -> Result<Run>,
    ) -> Result<Vec<(&'static str, Run)>> {
        let mut designs: Vec<_> = names.iter().filter(|name| self.has(name)).map(|name| (*name, Vec::new())).collect();
        ensure!(!designs.is_empty(), "--only names none of these: {}", names.join("; "));
        for round in 1..=self.rounds.unwrap_or(usual_rounds).max(1) {
            for (name, runs) in designs.iter_mut().filter(|(name, _)| round == 1 || repeated.contains(name)) {
                let run = run(name).await?;
                eprintln!("==> Round {round}: {name}, {} a second, {}", whole(rate(&run)), run.judgement());
                runs.push(run);
            }
        }
        let median = |(name, mut runs): (&'static str, Vec<Run>)| {
            runs.sort_by(|one, other| rate(one).total_cmp(&rate(other)));
            let median = runs.swap_remove((runs.len() - 1) / 2);
            (name, Run { faults_of_other_rounds: runs.iter().flat_map(Run::faults).collect(), ..median })
        };
        Ok(designs.into_iter().map(median).collect())
    }
}
