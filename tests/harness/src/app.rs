//! The app's processes, as deploy/ runs them: HTTP apart from each worker.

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

pub const HTTP_COMPONENTS: [&str; 5] = ["token", "purchase", "storefront", "admin", "site"];
pub const WORKERS: [&str; 2] = ["drain", "notify"];
/// deploy/systemd has the same, and docs/performance.md the reasons.
pub const TUNING: &str = "--max-instance-reuse-count 20..300 --max-instance-concurrent-reuse-count 128";
pub const TUNING_VARIABLE: (&str, &str) = ("SPIN_WASMTIME_LINEAR_MEMORY_KEEP_RESIDENT", "0");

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
    pub manifest: PathBuf,
    pub variables: BTreeMap<&'static str, String>,
    /// Without one, the processes write where this program does.
    pub log: Option<PathBuf>,
    /// A command that the runtime is started through.
    pub wrapper: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub environment: Vec<(&'static str, PathBuf)>,
}

impl App {
    pub fn new(admin_token: &str, buyer_secret: &str, log: Option<&Path>) -> Self {
        Self {
            runtime: Runtime::find(),
            edition: Edition::Standard,
            manifest: root("spin.toml"),
            variables: [("admin_token", admin_token.into()), ("buyer_secret", buyer_secret.into())].into(),
            log: log.map(Into::into),
            wrapper: Vec::new(),
            flags: env::var("STAMPEDE_SPIN_FLAGS")
                .unwrap_or(TUNING.into())
                .split_whitespace()
                .map(Into::into)
                .collect(),
            environment: Vec::new(),
        }
    }

    pub fn make_portable(&mut self) {
        self.edition = Edition::Portable;
        self.manifest.set_file_name("spin.portable.toml");
        self.flags.clear();
        if let Some(spin) = env::var_os("STAMPEDE_PORTABLE_SPIN") {
            self.runtime = Runtime::Spin(spin.into());
        }
    }

    /// The standard edition of `RELEASED_COMMIT`, with the same variables.
    pub fn released(&self) -> Self {
        let manifest = root(RELEASED_FOLDER).join("spin.toml");
        Self { manifest, variables: self.variables.clone(), ..Self::new("", "", self.log.as_deref()) }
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
        self.listen(port, if self.edition == Edition::Standard { &HTTP_COMPONENTS } else { &[] }).await
    }

    /// With no components it runs them all, as a plain `spin up` does.
    pub async fn listen(&self, port: u16, components: &[&str]) -> Result<Process> {
        let mut command = self.command(&[], components);
        let process = Process::start(
            command.args(["--listen", &format!("127.0.0.1:{port}")]).args(&self.flags),
            self.log.as_deref(),
        )?;
        let api = self.api(&[port]);
        process.ready("the app", async || api.get("/healthz").await.status == 200).await
    }

    pub fn start_worker(&self, worker: &str) -> Result<Process> {
        Process::start(&mut self.command(&[root("deploy/run-worker")], &[worker]), self.log.as_deref())
    }

    fn command(&self, launcher: &[PathBuf], components: &[&str]) -> Command {
        let words = [launcher, &self.wrapper, &self.runtime.up()].concat();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg("--from").arg(&self.manifest);
        command.args(components.iter().map(|component| format!("--component-id={component}")));
        command
            .envs(self.variables.iter().map(|(name, value)| (format!("SPIN_VARIABLE_{}", name.to_uppercase()), value)));
        command.envs([TUNING_VARIABLE]).envs(self.environment.clone());
        command
    }
}
