//! Keeps Spin's processes running, and rings the bell that wakes the workers.

use std::{cell::Cell, net::SocketAddr, time::Duration};

use anyhow::Result;
use process::waiting::sleep_ms;
use serde_json::json;
use tokio::{sync::watch, time::timeout};
use url::Url;

use crate::{
    operator, say,
    spin::{Running, Spin},
    stores,
};

const RESTART_PAUSE_MS: u64 = 500;
/// Spin may have to compile the component first.
const STARTING: Duration = Duration::from_secs(120);
const DEAF: Duration = Duration::from_secs(10);
const MAX_MISSED_PROBES: usize = 5;

/// `address` is `None` while Spin is down.
pub async fn keep_http(spin: &Spin<'_>, mut running: Running, address: &watch::Sender<Option<SocketAddr>>) -> ! {
    loop {
        let cause = tokio::select! {
            () = running.end() => "it ended",
            () = silence(address.subscribe()) => "it stopped answering",
        };
        address.send_replace(None);
        drop(running);
        log_restart("http", cause);
        running = loop {
            if let Ok(Ok((running, at))) = timeout(STARTING, spin.start_http()).await {
                address.send_replace(Some(at));
                break running;
            }
            sleep_ms(RESTART_PAUSE_MS).await;
        };
    }
}

async fn silence(address: watch::Receiver<Option<SocketAddr>>) {
    let mut missed = 0;
    while missed < MAX_MISSED_PROBES {
        sleep_ms(1000).await;
        missed = if operator::probe(&address, "/healthz").await { 0 } else { missed + 1 };
    }
}

/// Spin subscribes at one fixed address, and ends when that subscription drops. Any node of a cluster and any replica
/// hears the bell, so each new start takes the next one. `subscribed` counts the starts that got so far.
pub async fn keep_worker(
    spin: &Spin<'_>,
    worker: &str,
    nodes: &[(String, Url)],
    subscribed: &Cell<usize>,
) -> Result<!> {
    let addresses = nodes.iter().map(|(address, _)| &**address).collect::<Vec<_>>().join(",");
    loop {
        for (address, url) in nodes {
            if stores::is_listening(address).await {
                let mut running = spin.start_worker(worker, url.as_str(), &addresses)?;
                if wakes(&mut running, subscribed).await {
                    running.end().await;
                    log_restart(worker, "it ended");
                }
            }
            sleep_ms(RESTART_PAUSE_MS).await;
        }
    }
}

/// A full Redis refuses a subscription, and Spin does not notice. So a worker that hears no bell is started afresh.
async fn wakes(running: &mut Running, subscribed: &Cell<usize>) -> bool {
    let mut patience = STARTING;
    while let Ok(Some(line)) = timeout(patience, running.next_line()).await {
        if line.contains("_started\"") {
            return true;
        }
        if line.contains("Active Channels") {
            patience = DEAF;
            subscribed.update(|count| count + 1);
        }
    }
    false
}

pub async fn keep_ringing(address: watch::Receiver<Option<SocketAddr>>) -> ! {
    loop {
        operator::probe(&address, "/readyz").await;
        sleep_ms(500).await;
    }
}

/// In the form of the app's own log.
fn log_restart(part: &str, cause: &str) {
    let time = format!("{:.3}", jiff::Timestamp::now());
    say::aside(
        &json!({"time": time, "level": "warn", "event": "spin_restarting", "part": part, "cause": cause}).to_string(),
    );
}
