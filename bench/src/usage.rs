//! What each process uses of the machine, as /proc tells it.

use harness::process::Process;
use procfs::process as proc;

use crate::{report::whole, rig::Rig};

pub const COLUMNS: [&str; 8] = ["Front", "Server", "Workers", "Redis", "MySQL", "Load", "All", "Scripts an order"];

/// Microseconds of processor time for each of the first six `COLUMNS`, and the scripts that Redis ran.
#[derive(Default)]
pub struct Usage {
    times_us: [f64; 6],
    scripts: f64,
}

impl Usage {
    pub async fn so_far(rig: &Rig, processes: &[Process]) -> Self {
        let time_of = |processes: &[Process]| members(processes).map(|member| time_us(&member)).sum();
        let mut own_us = [0.0; 3];
        for member in members(processes) {
            let words = member.cmdline().unwrap_or_default();
            let is_front = words.first().is_some_and(|program| program.ends_with("/stampede"));
            let is_worker = words.windows(2).any(|pair| pair == ["trigger", "redis"]);
            own_us[if is_front { 0 } else { 1 + usize::from(is_worker) }] += time_us(&member);
        }
        let times_us = [
            own_us[0],
            own_us[1],
            own_us[2],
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

/// The proportional set size of these processes and their children.
pub fn memory_mib(processes: &[Process]) -> f64 {
    let bytes = |member: proc::Process| {
        member.smaps_rollup().ok()?.memory_map_rollup.0.first()?.extension.map.get("Pss").copied()
    };
    members(processes).filter_map(bytes).sum::<u64>() as f64 / f64::from(1 << 20)
}

fn members(processes: &[Process]) -> impl Iterator<Item = proc::Process> {
    processes.iter().flat_map(Process::family).filter_map(|id| proc::Process::new(id).ok())
}

/// In user mode and in the kernel. A process that has just ended has none.
fn time_us(member: &proc::Process) -> f64 {
    member.stat().map_or(0.0, |stat| (stat.utime + stat.stime) as f64 * 1e6 / procfs::ticks_per_second() as f64)
}
