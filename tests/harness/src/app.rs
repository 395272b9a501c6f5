//! The app's processes. Each part runs under a `stampede serve` of its own, so that a test can stop it alone.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use host::allow_list;

use crate::{api::Api, process::Process, root, runtime::Runtime};

pub const PROGRAM: &str = "target/debug/stampede";
pub const HTTP_COMPONENTS: [&str; 5] = ["token", "purchase", "storefront", "admin", "site"];
pub const WORKERS: [&str; 2] = ["drain", "notify"];
/// For Spin without the front. docs/deployment.md has the same.
const TUNING: &str = "--max-instance-reuse-count 20..300 --max-instance-concurrent-reuse-count 128";
const TUNING_VARIABLE: (&str, &str) = ("SPIN_WASMTIME_LINEAR_MEMORY_KEEP_RESIDENT", "0");

/// The commit that wrote format 1, and where `./dev test` builds it.
pub const RELEASED_COMMIT: &str = "f2a1739";
pub const RELEASED_FOLDER: &str = "target/released";

#[derive(Clone, Copy, PartialEq)]
pub enum Edition {
    Standard,
    Portable,
}

#[derive(Clone)]
pub struct App {
    pub runtime: Runtime,
    pub edition: Edition,
    /// Otherwise HTTP is a plain `spin up`.
    pub has_front: bool,
    pub program: PathBuf,
    pub manifest: PathBuf,
    pub variables: BTreeMap<&'static str, String>,
    /// Without one, the processes write where this program does.
    pub log: Option<PathBuf>,
    /// A command that the runtime is started through.
    pub wrapper: Vec<PathBuf>,
    /// For a plain `spin up`.
    pub flags: Vec<String>,
    pub environment: Vec<(&'static str, PathBuf)>,
}

impl App {
    pub fn new(admin_token: &str, buyer_secret: &str, log: Option<&Path>) -> Self {
        Self {
            runtime: Runtime::find(),
            edition: Edition::Standard,
            has_front: true,
            program: root(PROGRAM),
            manifest: root("spin.toml"),
            variables: [("admin_token", admin_token.into()), ("buyer_secret", buyer_secret.into())].into(),
            log: log.map(Into::into),
            wrapper: Vec::new(),
            flags: TUNING.split_whitespace().map(Into::into).collect(),
            environment: Vec::new(),
        }
    }

    pub fn make_portable(&mut self) {
        (self.edition, self.has_front) = (Edition::Portable, false);
        self.manifest.set_file_name("spin.portable.toml");
        self.flags.clear();
        if let Some(spin) = env::var_os("STAMPEDE_PORTABLE_SPIN") {
            self.runtime = Runtime::Spin(spin.into());
        }
    }

    /// The standard edition of `RELEASED_COMMIT`, with the same variables.
    pub fn released(&self) -> Self {
        let manifest = root(RELEASED_FOLDER).join("spin.toml");
        Self { manifest, has_front: false, variables: self.variables.clone(), ..Self::new("", "", self.log.as_deref()) }
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<String>) -> &mut Self {
        self.variables.insert(name, value.into());
        self
    }

    /// Sets a URL, and the allow-list entry that goes with it.
    pub fn reach(&mut self, name: &'static str, allow_name: &'static str, url: &str) -> Result<&mut Self> {
        let entry =
            allow_list::entry_for(url).with_context(|| format!("{} is not a whole URL", name.to_uppercase()))?;
        Ok(self.set(name, url).set(allow_name, entry))
    }

    pub fn send_webhooks(&mut self, url: &str) {
        self.set("webhook_secret", format!("whsec_{}", STANDARD.encode(crate::random_secret())));
        self.reach("webhook_url", "webhook_allow", url).expect("a receiver has a whole URL");
    }

    /// Tells the drain where the HTTP processes are.
    pub fn watch(&mut self, ports: &[u16]) {
        let urls: Vec<_> = ports.iter().map(|port| format!("http://127.0.0.1:{port}/healthz")).collect();
        self.set("health_urls", urls.join(",")).set("health_allow", "http://127.0.0.1:*");
    }

    pub fn api(&self, ports: &[u16]) -> Api {
        Api::new(ports, &self.variables["admin_token"], &self.variables["buyer_secret"])
    }

    pub async fn start_http(&self, port: u16) -> Result<Process> {
        match self.edition {
            _ if self.has_front => self.serve(port, &["--only=http"]).await,
            Edition::Standard => self.spin_up(port, &HTTP_COMPONENTS).await,
            Edition::Portable => self.spin_up(port, &[]).await,
        }
    }

    pub async fn serve(&self, port: u16, flags: &[&str]) -> Result<Process> {
        self.listening(self.stampede("serve").args(["--port", &port.to_string()]).args(flags), port).await
    }

    /// With no components it runs them all.
    pub async fn spin_up(&self, port: u16, components: &[&str]) -> Result<Process> {
        let mut command = self.command(&self.runtime.program());
        command.args(["up", "--state-dir", "", "--listen", &format!("127.0.0.1:{port}"), "--from"]).arg(&self.manifest);
        command.args(components.iter().map(|component| format!("--component-id={component}"))).args(&self.flags);
        self.listening(command.envs([TUNING_VARIABLE]), port).await
    }

    pub fn start_worker(&self, worker: &str) -> Result<Process> {
        Process::start(self.stampede("serve").args(["--only", worker]), self.log.as_deref())
    }

    /// One of the program's commands.
    pub fn stampede(&self, name: &str) -> Command {
        let mut command = self.command(&self.program);
        // A developer's own stampede.toml must not be read.
        command.args([name, "--config", "/dev/null", "--spin"]).arg(self.runtime.program());
        command.arg("--from").arg(&self.manifest);
        command
    }

    async fn listening(&self, command: &mut Command, port: u16) -> Result<Process> {
        let (process, api) = (Process::start(command, self.log.as_deref())?, self.api(&[port]));
        process.ready("the app", async || api.get("/healthz").await.status == 200).await
    }

    fn command(&self, program: &Path) -> Command {
        let mut words = self.wrapper.iter().map(PathBuf::as_path).chain([program]);
        let mut command = Command::new(words.next().expect("the program is among them"));
        command.args(words).envs(self.environment.clone());
        command
            .envs(self.variables.iter().map(|(name, value)| (format!("SPIN_VARIABLE_{}", name.to_uppercase()), value)));
        // What a process that is killed leaves behind goes with its log.
        command.envs(self.log.iter().filter_map(|log| Some(("TMPDIR", log.parent()?))));
        command
    }
}
