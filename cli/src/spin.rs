//! Starts Spin's processes, and reads what they say.

use std::{collections::BTreeMap, fs, io, net::SocketAddr, process::Command};

use anyhow::{Context, Result, bail, ensure};
use process::Process;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Split},
    net::unix::pipe::Receiver,
};

use crate::{
    allow_lists, say,
    settings::{Settings, environment_name, random_secret},
};

const OLDEST_VERSION: [u32; 2] = [4, 1];
const INSTALL: &str = "Install Spin 4.1 or later from https://spinframework.dev, or name it with --spin";

/// An instance takes one batch at a time, and is kept, with its connections, for as long as it is in use.
const REUSE: &str =
    "--max-instance-concurrent-reuse-count 1 --max-instance-reuse-count 20000 --idle-instance-timeout 30s";

/// The front's bounds keep HTTP below this, and Spin holds it there. The workers' pools take at most 16 more.
const LIMITS: &str = "[outbound_mysql]\nmax_connections = 34\n";

pub struct Spin<'a> {
    pub settings: &'a Settings,
    pub batch_key: String,
    variables: BTreeMap<String, String>,
}

pub struct Running {
    _process: Process,
    stdout: Split<BufReader<Receiver>>,
    stderr: Split<BufReader<Receiver>>,
    _temporary_files: TempDir,
}

impl<'a> Spin<'a> {
    /// `health_url` serves unless the settings have their own.
    pub fn prepare(settings: &'a Settings, health_url: &str) -> Result<Self> {
        settings.require("admin_token").and(settings.require("buyer_secret")).and(settings.require("mysql_url"))?;
        check_version(settings)?;
        let (mut variables, batch_key) = (settings.variables.clone(), random_secret());
        variables.insert("batch_key".into(), batch_key.clone());
        variables.entry("health_urls".into()).or_insert(health_url.into());
        for (name, entry) in allow_lists::derive(|name| variables.get(name).map_or(settings.get(name), String::as_str))?
        {
            variables.entry(name.into()).or_insert(entry);
        }
        Ok(Self { settings, batch_key, variables })
    }

    /// It listens on loopback, at a port that the system chooses.
    pub async fn start_http(&self) -> Result<(Running, SocketAddr)> {
        let triggers = self.settings.manifest.trigger.http.iter();
        let mut components: Vec<&str> = triggers.map(|trigger| &*trigger.component).collect();
        components.sort_unstable();
        components.dedup();
        let mut command = self.command(&components);
        command.args(["--listen", "127.0.0.1:0"]).args(REUSE.split(' '));
        let mut running = Running::start(command, LIMITS)?;
        while let Some(line) = running.next_line().await {
            if let Some(address) = line.split_once("Serving http://").and_then(|(_, rest)| rest.trim().parse().ok()) {
                return Ok((running, address));
            }
        }
        bail!("Spin did not start. What it said is above")
    }

    /// `redis_url` is where it subscribes.
    pub fn start_worker(&self, worker: &str, redis_url: &str, redis_nodes: &str) -> Result<Running> {
        let mut command = self.command(&[worker]);
        command.env(environment_name("redis_url"), redis_url).env(environment_name("redis_nodes"), redis_nodes);
        Running::start(command, "")
    }

    fn command(&self, components: &[&str]) -> Command {
        let mut command = Command::new(&self.settings.spin);
        command.args(["up", "--state-dir", "", "--from"]).arg(&self.settings.manifest.path);
        command.args(components.iter().map(|component| format!("--component-id={component}")));
        for name in self.settings.manifest.variables.keys() {
            command.env_remove(environment_name(name));
        }
        command.envs(self.variables.iter().map(|(name, value)| (environment_name(name), value)));
        // Spin would otherwise keep the pages of every instance that has retired.
        command.env("SPIN_WASMTIME_LINEAR_MEMORY_KEEP_RESIDENT", "0").env("NO_COLOR", "1");
        // With RUST_BACKTRACE set, it would walk its stack several times for each request.
        command.env("RUST_LIB_BACKTRACE", "0");
        command
    }
}

impl Running {
    /// The command has the pipes' other ends, which must close for the end of the process to show.
    fn start(mut command: Command, runtime_config: &str) -> Result<Self> {
        let temporary_files = TempDir::with_prefix("stampede-")?;
        let file = temporary_files.path().join("runtime.toml");
        fs::write(&file, runtime_config)?;
        command.arg("--runtime-config-file").arg(file).env("TMPDIR", temporary_files.path());
        let ((stdout, its_stdout), (stderr, its_stderr)) = (io::pipe()?, io::pipe()?);
        let process = Process::start(command.stdout(its_stdout).stderr(its_stderr), None)?;
        let lines =
            |pipe: io::PipeReader| Receiver::from_owned_fd(pipe.into()).map(|pipe| BufReader::new(pipe).split(b'\n'));
        Ok(Self {
            _process: process,
            stdout: lines(stdout)?,
            stderr: lines(stderr)?,
            _temporary_files: temporary_files,
        })
    }

    /// Gives `None` once the process has ended. The app's log and Spin's errors are passed on, and its greetings are not.
    pub async fn next_line(&mut self) -> Option<String> {
        tokio::select! {
            biased;
            Ok(Some(line)) = self.stderr.next_segment() => {
                let line = String::from_utf8_lossy(&line);
                if !line.starts_with("Using runtime config") {
                    say::aside(&line);
                }
                Some(line.into())
            }
            Ok(Some(line)) = self.stdout.next_segment() => Some(String::from_utf8_lossy(&line).into()),
            else => None,
        }
    }

    pub async fn end(&mut self) {
        while self.next_line().await.is_some() {}
    }
}

fn check_version(settings: &Settings) -> Result<()> {
    let output = Command::new(&settings.spin).arg("--version").output();
    let output = output.ok().with_context(|| format!("cannot run {}. {INSTALL}", settings.spin.display()))?;
    let said = String::from_utf8_lossy(&output.stdout);
    let number = said.split_whitespace().nth(1).unwrap_or_default();
    let version: Vec<u32> = number.split('.').take(2).filter_map(|part| part.parse().ok()).collect();
    ensure!(version[..] >= OLDEST_VERSION[..], "Spin {number} is too old. {INSTALL}");
    Ok(())
}
