//! Starts the stack and talks to it, for `./dev`, the scenarios and the benchmark.

pub mod api;
pub mod app;
pub mod classics;
pub mod mysql;
pub mod nginx;
pub mod package;
pub mod process;
pub mod proxy;
pub mod receiver;
pub mod redis_group;
pub mod redis_server;
pub mod sale;
pub mod stack;
pub mod tools;

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tempfile::TempDir;

/// Far beyond what any step needs, so that a slow machine fails no test.
const PATIENCE: Duration = Duration::from_secs(60);

/// A path in the checkout.
pub fn root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the harness is two folders deep").join(path)
}

/// On the checkout's disk, since the system's temporary folder may be in memory and sync nothing.
pub fn scratch() -> Result<TempDir> {
    fs::create_dir_all(root("target/scratch"))?;
    Ok(tempfile::Builder::new().prefix("").tempdir_in(root("target/scratch"))?)
}

/// Below the range that the system gives to clients, so that nothing takes a port while its server restarts.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(rand::random_range(0..20_000)));
    let candidates = std::iter::repeat_with(|| 10_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16);
    candidates.take(20_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("some port is free")
}

pub fn allow_many_sockets() -> Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, most.min(65_536), most)?)
}

pub fn random_secret() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub async fn sleep_ms(ms: u64) {
    tokio::time::sleep(Duration::from_millis(ms)).await;
}

/// Tries until `attempt` gives something.
pub async fn wait_for<T, Attempt>(what: &str, mut attempt: impl FnMut() -> Attempt) -> Result<T>
where
    Attempt: Future<Output = Option<T>>,
{
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(outcome) = attempt().await {
            return Ok(outcome);
        }
        sleep_ms(25).await;
    }
    bail!("waited in vain for {what}")
}

/// For tests: waits until `holds` does, and fails if it never will.
pub async fn eventually<Check: Future<Output = bool>>(what: &str, holds: impl Fn() -> Check) {
    wait_for(what, || async { holds().await.then_some(()) }).await.unwrap();
}
