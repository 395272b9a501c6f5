//! Waits for what takes a while.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

/// Far beyond what any step needs, so that a slow machine fails no test.
const PATIENCE: Duration = Duration::from_mins(1);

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

/// Ends at Ctrl-C or SIGTERM, which from this call on no longer end the process.
pub fn interruption() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
