//! What one design did under one crowd.

use harness::{classics::Verdict, process::Process};

use crate::{
    load::{Latencies, Measured},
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
    pub verdict: Verdict,
    /// Of the process that uses most.
    pub memory_mib: f64,
    pub usage: Usage,
}

impl Run {
    /// Called at the last commit. The verdict is left to the audit.
    pub async fn end(rig: &Rig, processes: &[Process], measured: Measured, before: &Usage) -> Self {
        Self {
            seconds: measured.started.elapsed().as_secs_f64(),
            usage: Usage::so_far(rig, processes).await.since(before),
            memory_mib: processes.iter().map(memory_mib).fold(0.0, f64::max),
            wins: measured.count(200..300),
            measured,
            confirmation: Latencies::default(),
            verdict: Verdict::default(),
        }
    }

    /// The floor keeps no orders, so its wins stand for them.
    pub fn order_rate(&self) -> f64 {
        (if self.verdict.orders > 0 { self.verdict.orders as f64 } else { self.wins as f64 }) / self.seconds
    }

    pub fn faults(&self) -> Vec<String> {
        let Verdict { oversold, repeated_buyers, .. } = self.verdict;
        let failed = (self.measured.count(..200) + self.measured.count(500..)) as i64;
        let faults = [(oversold, "oversold"), (repeated_buyers, "buyers twice"), (failed, "requests failed")];
        faults.iter().filter(|(count, _)| *count > 0).map(|(count, fault)| format!("{count} {fault}")).collect()
    }

    pub fn judgement(&self) -> String {
        if self.faults().is_empty() { "clean".into() } else { self.faults().join(", ") }
    }
}
