//! What one design did under one crowd.

use crowd::load::{Latencies, Measured};
use harness::process::Process;

use crate::{
    classics::Verdict,
    rig::Rig,
    usage::{Usage, memory_mib},
};

pub struct Run {
    pub measured: Measured,
    pub wins: usize,
    /// From the first request to the last commit.
    pub seconds: f64,
    /// From a purchase to the poll that shows it confirmed, where a design has polls.
    pub confirmation: Latencies,
    /// The floor keeps no orders, and so has none.
    pub verdict: Option<Verdict>,
    pub faults_of_other_rounds: Vec<String>,
    /// Of all its own processes.
    pub memory_mib: f64,
    pub usage: Usage,
}

impl Run {
    /// Called at the last commit. The verdict is left to the audit.
    pub async fn end(rig: &Rig, processes: &[Process], measured: Measured, before: &Usage) -> Self {
        Self {
            seconds: measured.started.elapsed().as_secs_f64(),
            usage: Usage::so_far(rig, processes).await.since(before),
            memory_mib: memory_mib(processes),
            wins: measured.count(200..300),
            measured,
            confirmation: Latencies::default(),
            verdict: None,
            faults_of_other_rounds: Vec::new(),
        }
    }

    pub fn order_rate(&self) -> f64 {
        self.verdict.as_ref().map_or(self.wins as f64, |verdict| verdict.orders as f64) / self.seconds
    }

    pub fn faults(&self) -> Vec<String> {
        let mut counts = vec![((self.measured.count(..200) + self.measured.count(500..)) as i64, "requests failed")];
        if let Some(Verdict { orders, oversold, repeated_buyers }) = self.verdict {
            let lost = self.wins as i64 - orders;
            counts.extend([(oversold, "oversold"), (repeated_buyers, "buyers twice")]);
            counts.extend([(lost, "wins with no order"), (-lost, "orders with no win")]);
        }
        let faults = counts.iter().filter(|(count, _)| *count > 0).map(|(count, fault)| format!("{count} {fault}"));
        faults.chain((self.wins == 0).then(|| "nobody won".into())).collect()
    }

    pub fn judgement(&self) -> String {
        let others = self.faults_of_other_rounds.iter().map(|fault| format!("{fault} in another round"));
        let faults: Vec<_> = self.faults().into_iter().chain(others).collect();
        if faults.is_empty() { "clean".into() } else { faults.join(", ") }
    }
}
