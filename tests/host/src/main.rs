//! Runs the components of a spin.toml against real Redis and MySQL, with the flags of `spin up`.
//!
//! It offers only what this app imports, and keeps Spin's awkward habits so that tests meet them here too.

mod allow_list;
mod component;
mod http_trigger;
mod instance;
mod manifest;
mod outbound_mysql;
mod outbound_redis;
mod portable;
mod redis_trigger;

use std::{collections::HashMap, net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use clap::Parser;
use tokio::task::JoinSet;

use crate::{component::Loader, http_trigger::Reuse, manifest::Manifest};

#[derive(Parser)]
#[command(name = "spin", version = "4.1.0 (the test host)")]
struct Arguments {
    #[arg(value_parser = ["up"])]
    command: String,
    /// Passed over, as is the next.
    #[arg(long)]
    state_dir: Option<String>,
    #[arg(long)]
    runtime_config_file: Option<PathBuf>,
    #[arg(long, short, default_value = "spin.toml")]
    from: PathBuf,
    #[arg(long)]
    listen: Option<SocketAddr>,
    /// Run only these components.
    #[arg(long)]
    component_id: Vec<String>,
    #[command(flatten)]
    reuse: Reuse,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let manifest = Manifest::read(&arguments.from)?;
    let loader = Loader::new()?;
    let mut components = HashMap::new();
    for (id, settings) in &manifest.component {
        if arguments.component_id.is_empty() || arguments.component_id.contains(id) {
            components.insert(id.as_str(), Arc::new(loader.load(settings)?));
        }
    }

    let mut triggers = JoinSet::new();
    let routes: Vec<_> = (manifest.trigger.http.iter())
        .filter_map(|trigger| Some((trigger, components.get(trigger.component.as_str())?.clone())))
        .collect();
    if routes.is_empty() {
        ensure!(arguments.listen.is_none(), "unexpected argument '--listen': no HTTP component is selected");
    } else {
        let address = arguments.listen.unwrap_or(([127, 0, 0, 1], 3000).into());
        triggers.spawn(http_trigger::serve(address, http_trigger::router(routes, &arguments.reuse)?));
    }

    // Spin keys subscribers by the address's text, and each handles one message at a time.
    let mut subscribers = HashMap::<_, HashMap<_, _>>::new();
    for trigger in &manifest.trigger.redis {
        if let Some(component) = components.get(trigger.component.as_str()) {
            subscribers.entry(trigger.address.clone()).or_default().insert(trigger.channel.clone(), component.clone());
        }
    }
    for (address, channels) in subscribers {
        triggers.spawn(redis_trigger::subscribe(address, channels));
    }

    // As in Spin, the first trigger to end takes the others with it.
    triggers.join_next().await.transpose()?.unwrap_or(Ok(()))
}
