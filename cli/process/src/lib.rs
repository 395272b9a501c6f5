//! Child processes that cannot outlive their owner.

pub mod waiting;

use std::{
    collections::HashMap,
    fs::{self, File},
    iter::successors,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
pub use nix::sys::signal::Signal;
use nix::{
    sys::{
        resource::{Resource, getrlimit, setrlimit},
        signal::{kill, killpg},
    },
    unistd::{Pid, getpgid},
};
use procfs::process::all_processes;

use crate::waiting::{sleep_ms, wait_for};

/// A program and all that it starts, as one process group. Dropping it kills them.
pub struct Process {
    child: Child,
    has_ended: bool,
    /// Leads the group, and kills it when its input closes: even an owner that is killed leaves nothing behind.
    watchdog: Child,
    log: Option<PathBuf>,
}

impl Process {
    /// Without a log, the output goes where this program's does.
    pub fn start(command: &mut Command, log: Option<&Path>) -> Result<Self> {
        let mut watchdog = Command::new("sh");
        watchdog.args(["-c", "trap '' HUP; read -r _; kill -KILL 0"]).stdin(Stdio::piped()).process_group(0);
        let watchdog = watchdog.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        if let Some(log) = log {
            let file = File::options().create(true).append(true).open(log)?;
            command.stdout(file.try_clone()?).stderr(file);
        }
        let child = command.stdin(Stdio::null()).process_group(watchdog.id() as i32).spawn();
        let child = child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { child, has_ended: false, watchdog, log: log.map(Into::into) })
    }

    /// Runs a program to its end, and fails if it does.
    pub async fn run(command: &mut Command, log: Option<&Path>) -> Result<()> {
        let mut process = Self::start(command, log)?;
        while process.is_running() {
            sleep_ms(20).await;
        }
        let (status, program) = (process.child.wait()?, command.get_program().display());
        ensure!(status.success(), "{program} failed ({status})\n{}", process.last_words());
        Ok(())
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Its id, and those of all that descend from it.
    pub fn family(&self) -> Vec<i32> {
        let all = all_processes().into_iter().flatten().flatten();
        let parents: HashMap<_, _> = all.filter_map(|member| Some((member.pid, member.stat().ok()?.ppid))).collect();
        let descends = |id: &i32| successors(Some(id), |id| parents.get(id)).any(|id| id.cast_unsigned() == self.id());
        parents.keys().copied().filter(descends).collect()
    }

    pub fn is_running(&mut self) -> bool {
        self.has_ended = !matches!(self.child.try_wait(), Ok(None));
        !self.has_ended
    }

    /// It also reaches the groups that its descendants have formed.
    pub fn signal(&self, signal: Signal) {
        // The id of a child that has been waited for may be another's by now.
        let family = if self.has_ended { Vec::new() } else { self.family() };
        let groups = family.into_iter().filter_map(|id| getpgid(Some(Pid::from_raw(id))).ok());
        for group in [Pid::from_raw(self.watchdog.id().cast_signed())].into_iter().chain(groups) {
            // The group may have ended by itself.
            let _ = killpg(group, signal);
        }
    }

    /// Waits until `is_ready`, and fails at once if the program ends first.
    pub async fn ready<Check: Future<Output = bool>>(
        mut self,
        what: &str,
        is_ready: impl Fn() -> Check,
    ) -> Result<Self> {
        let attempt = || {
            let (is_running, is_ready) = (self.is_running(), is_ready());
            async move { if is_running { is_ready.await.then_some(true) } else { Some(false) } }
        };
        let is_up = wait_for(what, attempt).await.unwrap_or(false);
        ensure!(is_up, "{what} did not start\n{}", self.last_words());
        Ok(self)
    }

    /// Lets the program save its data first.
    pub async fn stop(mut self) {
        if self.is_running() && kill(Pid::from_raw(self.child.id() as i32), Signal::SIGTERM).is_ok() {
            let _ = wait_for("a process to end", || std::future::ready((!self.is_running()).then_some(()))).await;
        }
    }

    fn last_words(&self) -> String {
        self.log.as_deref().map(tail).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let _ = (self.child.wait(), self.watchdog.wait());
    }
}

pub fn tail(log: &Path) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(25)..].join("\n")
}

/// Gives how many files and sockets this process, and each that it starts, may now have open.
pub fn allow_many_files() -> Result<u64> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let allowed = most.min(1 << 20);
    setrlimit(Resource::RLIMIT_NOFILE, allowed, most)?;
    Ok(allowed)
}
