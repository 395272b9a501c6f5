//! Child processes that cannot outlive their owner.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
pub use nix::sys::signal::Signal;
use nix::{
    sys::signal::{kill, killpg},
    unistd::Pid,
};

use crate::waiting::{sleep_ms, wait_for};

/// A program and all that it starts, as one process group. Dropping it kills them.
pub struct Process {
    child: Child,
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
        Ok(Self { child, watchdog, log: log.map(Into::into) })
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

    fn group(&self) -> u32 {
        self.watchdog.id()
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn signal(&self, signal: Signal) {
        // The group may have ended by itself.
        let _ = killpg(Pid::from_raw(self.group() as i32), signal);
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
