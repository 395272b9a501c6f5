//! What each process uses of the machine, as /proc tells it.

use std::{
    collections::HashMap,
    fs,
    iter::successors,
    path::{Path, PathBuf},
};

use harness::process::Process;

use crate::{report::whole, rig::Rig};

/// /proc counts processor time in hundredths of a second.
const TICK_US: f64 = 10_000.0;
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
        let time_of = |processes: &[Process]| processes.iter().flat_map(members).map(|folder| time_us(&folder)).sum();
        let (server, workers) = processes.split_at(1);
        let times_us = [
            time_of(server),
            time_of(workers),
            time_of(rig.redis.process.as_slice()),
            time_of(rig.mysql.process.as_slice()),
            time_us(Path::new("/proc/self")),
        ];
        let counts: String = rig.redis.ask(&["INFO", "commandstats"]).await.unwrap_or_default();
        let scripts = counts.split_once("cmdstat_evalsha:calls=").and_then(|(_, rest)| rest.split_once(','));
        Self { times_us, scripts: scripts.and_then(|(calls, _)| calls.parse().ok()).unwrap_or(0.0) }
    }

    pub fn since(self, earlier: &Self) -> Self {
        let times_us = std::array::from_fn(|part| self.times_us[part] - earlier.times_us[part]);
        Self { times_us, scripts: self.scripts - earlier.scripts }
    }

    pub fn for_each_of(&self, orders: usize) -> Vec<String> {
        let times_us = self.times_us.into_iter().chain([self.times_us.iter().sum()]);
        let scripts = format!("{:.2}", self.scripts / orders as f64);
        times_us.map(|us| whole(us / orders as f64)).chain([scripts]).collect()
    }
}

/// The proportional set size of a process and its children.
pub fn memory_mib(process: &Process) -> f64 {
    let kib = |folder: PathBuf| {
        let sizes = fs::read_to_string(folder.join("smaps_rollup")).ok()?;
        sizes.lines().find_map(|line| line.strip_prefix("Pss:"))?.trim_end_matches("kB").trim().parse::<f64>().ok()
    };
    members(process).into_iter().filter_map(kib).sum::<f64>() / 1024.0
}

/// The process and all that descend from it. Its group would not do, since PHP-FPM leaves it.
fn members(process: &Process) -> Vec<PathBuf> {
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
    let with_parent =
        |folder: PathBuf| Some((folder.file_name()?.to_str()?.parse().ok()?, *statistics(&folder).get(1)? as u32));
    let parents: HashMap<u32, u32> = folders.filter_map(with_parent).collect();
    let descends = |id: &&u32| successors(Some(*id), |id| parents.get(id)).any(|id| *id == process.id());
    parents.keys().filter(descends).map(|id| format!("/proc/{id}").into()).collect()
}

/// In user mode and in the kernel.
fn time_us(folder: &Path) -> f64 {
    statistics(folder).iter().skip(11).take(2).sum::<f64>() * TICK_US
}

/// The fields of `stat` that follow the program's name. A process that has just ended has none.
fn statistics(folder: &Path) -> Vec<f64> {
    let stat = fs::read_to_string(folder.join("stat")).unwrap_or_default();
    let fields = stat.rsplit_once(") ").map_or("", |(_, fields)| fields);
    fields.split(' ').map(|field| field.parse().unwrap_or(0.0)).collect()
}
