//! `stampede serve`: what starts in which order, and how it stops.

use std::{
    cell::Cell,
    future::pending,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use futures::{
    FutureExt,
    future::{LocalBoxFuture, select_all},
};
use process::waiting::{interruption, sleep_ms};
use tokio::{sync::watch, time::timeout};

use crate::{
    front::{Front, Listener},
    operator::Operator,
    say,
    settings::Settings,
    spin::Spin,
    stores, supervision,
};

const WORKERS_PATIENCE: Duration = Duration::from_secs(20);
/// What is left after this waits in Redis for the next start.
const DRAINING_PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Options {
    /// An address and port, or a port on loopback. [default: the setting `listen`]
    #[arg(long, env = "STAMPEDE_LISTEN")]
    listen: Option<String>,
    /// Replaces the port.
    #[arg(long, env = "PORT")]
    port: Option<u16>,
    /// Any more get 503.
    #[arg(long, env = "STAMPEDE_MAX_CONNECTIONS", default_value_t = 10_000)]
    max_connections: usize,
    /// Runs only these parts. `checks`, `migrate` and `bell` need `http`.
    #[arg(long, value_delimiter = ',', default_value = "checks,migrate,http,bell,drain,notify")]
    only: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Refuses to start unless both stores answer, and warns of the doctor's other findings.
    Checks,
    Migrate,
    /// The front, and the components behind it.
    Http,
    /// Wakes any worker that has restarted, on any machine.
    Bell,
    Drain,
    Notify,
}

pub async fn run(settings: &Settings, options: &Options) -> Result<()> {
    let (has, mut interrupted) = (|part| options.only.contains(&part), pin!(interruption()?));
    if !has(Part::Http) && [Part::Checks, Part::Migrate, Part::Bell].into_iter().any(has) {
        bail!("--only must have http, if it has checks, migrate or bell");
    }
    let address = address(settings, options)?;
    let listener = has(Part::Http).then(|| Listener::bind(address, options.max_connections)).transpose()?;
    // A drain with no front of its own watches the place where one would be.
    let url = local_url(listener.as_ref().map_or(Ok(address), Listener::address)?);
    let spin = Spin::prepare(settings, &format!("{url}/healthz"))?;
    if has(Part::Checks) {
        settings.secret("admin_token").and(settings.secret("buyer_secret"))?;
        stores::find_both(settings).await?;
    }

    let (nodes, subscribed, spin_address) = (stores::redis_nodes(settings)?, Cell::new(0), watch::Sender::new(None));
    let workers = [(Part::Drain, "drain"), (Part::Notify, "notify")].into_iter().filter(|(part, _)| has(*part));
    let mut keepers: Vec<LocalBoxFuture<Result<!>>> =
        workers.map(|(_, name)| supervision::keep_worker(&spin, name, &nodes, &subscribed).boxed_local()).collect();
    let worker_count = keepers.len();
    if has(Part::Http) {
        keepers.push(Box::pin(async {
            let (running, address) = spin.start_http().await?;
            spin_address.send_replace(Some(address));
            supervision::keep_http(&spin, running, &spin_address).await
        }));
    }
    let operator = async || -> Result<Operator> {
        let address = *spin_address.subscribe().wait_for(Option::is_some).await?;
        Ok(Operator { settings, spin_address: address.context("Spin has no address")? })
    };
    let prepare = async {
        set_up(&operator().await?, has).await?;
        let workers_subscribe = async {
            while subscribed.get() < worker_count {
                sleep_ms(10).await;
            }
        };
        timeout(WORKERS_PATIENCE, workers_subscribe).await.or(anyhow::Ok(()))
    };
    let serve = async {
        let Some(listener) = listener else {
            interrupted.await;
            return Ok(());
        };
        tokio::select! {
            prepared = prepare => prepared?,
            () = &mut interrupted => return Ok(()),
        }
        let mut front = Front::start(listener, &settings.manifest, &spin.batch_key, spin_address.subscribe())?;
        say::plainly(&format!("Stampede is serving at {url}, and its console is at {url}/admin"));
        let ring = async {
            if has(Part::Bell) {
                supervision::keep_ringing(spin_address.subscribe()).await
            } else {
                pending::<!>().await
            }
        };
        tokio::select! {
            () = interrupted => {}
            failure = front.failure() => return Err(failure),
            never = ring => never,
        }
        say::plainly("Stopping, once the requests under way are answered");
        front.stop().await;
        if has(Part::Drain)
            && !matches!(timeout(DRAINING_PATIENCE, async { operator().await?.drained().await }).await, Ok(Ok(())))
        {
            say::aside("warning: claims may still wait in Redis. The next start commits them");
        }
        Ok(())
    };
    tokio::select! {
        biased;
        (Err(failure), ..) = select_all(keepers) => Err(failure),
        outcome = serve => outcome,
    }
}

async fn set_up(operator: &Operator<'_>, has: impl Fn(Part) -> bool) -> Result<()> {
    if has(Part::Migrate) {
        say::plainly(&operator.migrate().await?);
    }
    if has(Part::Checks) {
        // The workers have yet to hear their first bell.
        for check in operator.examine().await?.iter().filter(|check| !check.ok && !check.name.ends_with("_heartbeat")) {
            if ["redis", "mysql"].contains(&&*check.name) {
                bail!("{}", check.in_words());
            }
            say::aside(&format!("warning: {}", check.in_words()));
        }
    }
    Ok(())
}

fn address(settings: &Settings, options: &Options) -> Result<SocketAddr> {
    let text = options.listen.as_ref().unwrap_or(&settings.listen).trim();
    let address = text.parse::<u16>().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    // Where a name has both kinds of address, clients that know only IPv4 must reach it too.
    let address = address.or_else(|| text.to_socket_addrs().ok()?.min());
    let mut address =
        address.with_context(|| format!("listen must be such as 0.0.0.0:3000 or 3000, and not {text}"))?;
    address.set_port(options.port.unwrap_or(address.port()));
    Ok(address)
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
