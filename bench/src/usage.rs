//! What each process uses of the machine, as /proc tells it.

use std::{collections::HashMap, iter::successors};

use harness::process::Process;
use procfs::process::{self as proc, all_processes};

use crate::{report::whole, rig::Rig};

pub const COLUMNS: [&str; 7] = ["Server", "Workers", "Redis", "MySQL", "Load", "All", "Scripts an order"];

/// Microseconds of processor time for each of the first five `COLUMNS`, and the scripts that Redis ran.
#[derive(Default)]
pub struct Usage {
    times_us: [f64; 5],
    scripts: f64,
}

impl Usage {
    /// `processes` are the server and then its workers.
    pub async fn so_far(rig: &Rig, processes: &[Process]) -> Self {
        let time_of = |processes: &[Process]| processes.iter().flat_map(members).map(|member| time_us(&member)).sum();
        let (server, workers) = processes.split_at(1);
        let times_us = [
            time_of(server),
            time_of(workers),
            time_of(rig.redis.process.as_slice()),
            time_of(rig.mysql.process.as_slice()),
            proc::Process::myself().map_or(0.0, |load| time_us(&load)),
        ];
        let counts: String = rig.redis.ask(&["INFO", "commandstats"]).await.unwrap_or_default();
        let scripts = counts.split_once("cmdstat_evalsha:calls=").and_then(|(_, rest)| rest.split_once(','));
        Self { times_us, scripts: scripts.and_then(|(calls, _)| calls.parse().ok()).unwrap_or(0.0) }
    }

    pub fn since(self, earlier: &Self) -> Self {
        let times_us = std::array::from_fn(|part| self.times_us[part] - earlier.times_us[part]);
        Self { times_us, scripts: self.scripts - earlier.scripts }
    }

    pub fn total_us(&self) -> f64 {
        self.times_us.iter().sum()
    }

    pub fn for_each_of(&self, orders: usize) -> Vec<String> {
        let times_us = self.times_us.into_iter().chain([self.total_us()]);
        let scripts = format!("{:.2}", self.scripts / orders as f64);
        times_us.map(|us| whole(us / orders as f64)).chain([scripts]).collect()
    }
}

/// The proportional set size of a process and its children.
pub fn memory_mib(process: &Process) -> f64 {
    let bytes = |member: proc::Process| {
        member.smaps_rollup().ok()?.memory_map_rollup.0.first()?.extension.map.get("Pss").copied()
    };
    members(process).into_iter().filter_map(bytes).sum::<u64>() as f64 / f64::from(1 << 20)
}

/// The process and all that descend from it. Its group would not do, since PHP-FPM leaves it.
fn members(process: &Process) -> Vec<proc::Process> {
    let all: Vec<_> = all_processes().into_iter().flatten().flatten().collect();
    let parents: HashMap<_, _> = all.iter().filter_map(|member| Some((member.pid, member.stat().ok()?.ppid))).collect();
    let descends = |id: i32| successors(Some(&id), |id| parents.get(id)).any(|id| id.cast_unsigned() == process.id());
    all.into_iter().filter(|member| descends(member.pid)).collect()
}

/// In user mode and in the kernel. A process that has just ended has none.
fn time_us(member: &proc::Process) -> f64 {
    member.stat().map_or(0.0, |stat| (stat.utime + stat.stime) as f64 * 1e6 / procfs::ticks_per_second() as f64)
}
