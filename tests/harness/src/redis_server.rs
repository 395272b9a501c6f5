//! One real Redis, with an append-only file and a password.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
pub use redis::Value;
use redis::{AsyncConnectionConfig, FromRedisValue, RedisResult};

use crate::{
    free_port,
    process::{Process, Signal},
    programs,
};

pub struct RedisServer {
    pub port: u16,
    pub program: PathBuf,
    /// More lines for redis.conf.
    pub settings: String,
    pub password: String,
    folder: PathBuf,
    pub process: Option<Process>,
}

impl RedisServer {
    pub fn new(folder: &Path, password: &str) -> Result<Self> {
        fs::create_dir_all(folder.join("data"))?;
        let (program, settings) = (programs::REDIS.path()?, String::new());
        Ok(Self {
            port: free_port(),
            program,
            settings,
            password: password.into(),
            folder: folder.into(),
            process: None,
        })
    }

    /// Also after `kill`, with the data that it had.
    pub async fn start(&mut self) -> Result<()> {
        let Self { port, password, settings, folder, .. } = &*self;
        let base =
            format!("bind 127.0.0.1\nport {port}\nrequirepass {password:?}\nmasterauth {password:?}\ndir data\n");
        let persistence = "appendonly yes\nsave \"\"\nrepl-diskless-sync-delay 0\n";
        fs::write(folder.join("redis.conf"), format!("{base}{persistence}{settings}\n"))?;
        let mut command = Command::new(&self.program);
        let process = Process::start(command.arg("redis.conf").current_dir(folder), Some(&folder.join("redis.log")))?;
        self.process = Some(process.ready("Redis", || async { self.ask::<()>(&["PING"]).await.is_ok() }).await?);
        Ok(())
    }

    pub fn url(&self) -> String {
        self.url_at(self.port)
    }

    pub fn url_at(&self, port: u16) -> String {
        let credentials = if self.password.is_empty() { String::new() } else { format!(":{}@", self.password) };
        format!("redis://{credentials}127.0.0.1:{port}")
    }

    pub async fn ask<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
        ask(&self.url(), words).await
    }

    /// One field of `INFO`.
    pub async fn info(&self, name: &str) -> String {
        let info: String = self.ask(&["INFO"]).await.unwrap_or_default();
        info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or_default().into()
    }

    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(Process::is_running)
    }

    pub fn signal(&self, signal: Signal) {
        self.process.iter().for_each(|process| process.signal(signal));
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub async fn stop(&mut self) {
        if let Some(process) = self.process.take() {
            process.stop().await;
        }
    }

    /// Copies the data as it is on disk now.
    pub async fn snapshot(&self) -> Result<()> {
        self.copy("data", "snapshot").await
    }

    pub async fn roll_back(&mut self) -> Result<()> {
        self.kill();
        self.copy("snapshot", "data").await?;
        self.start().await
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        let _ = fs::remove_dir_all(self.folder.join(to));
        Process::run(Command::new("cp").args(["-R", from, to]).current_dir(&self.folder), None).await
    }
}

pub async fn ask<T: FromRedisValue>(url: &str, words: &[&str]) -> RedisResult<T> {
    // The driver's own deadlines are too short for a busy machine.
    let patient = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    let mut connection = redis::Client::open(url)?.get_multiplexed_async_connection_with_config(&patient).await?;
    redis::cmd(words[0]).arg(&words[1..]).query_async(&mut connection).await
}
