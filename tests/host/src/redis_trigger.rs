//! Hands each message of a channel to a new instance: one at a time, with no retry.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result, bail};
use futures::StreamExt;

use crate::{component::Loaded, outbound_redis::RedisError};

pub async fn subscribe(address: String, channels: HashMap<String, Arc<Loaded>>) -> Result<()> {
    let mut subscription = redis::Client::open(address)?.get_async_pubsub().await?;
    for channel in channels.keys() {
        subscription.subscribe(channel).await?;
    }
    // `stampede serve` waits for these words of Spin's.
    println!("Active Channels: {:?}", channels.keys());
    let mut messages = subscription.into_on_message();
    while let Some(message) = messages.next().await {
        if let Err(error) = handle(&channels[message.get_channel_name()], message.get_payload_bytes()).await {
            eprintln!("worker failed: {error:?}");
        }
    }
    bail!("disconnected from Redis")
}

async fn handle(component: &Loaded, payload: &[u8]) -> Result<()> {
    let mut store = component.new_store();
    let instance = component.pre.instantiate_async(&mut store).await?;
    let interface = instance.get_export_index(&mut store, None, "spin:redis/inbound-redis@3.0.0");
    let export = instance.get_export_index(&mut store, interface.as_ref(), "handle-message");
    let handler = instance
        .get_typed_func::<(Vec<u8>,), (Result<(), RedisError>,)>(&mut store, export.context("no Redis handler")?)?;
    let call = store.run_concurrent(async |store| handler.call_concurrent(store, (payload.to_vec(),)).await);
    match call.await?? {
        (Ok(()),) => Ok(()),
        (Err(error),) => bail!("{error:?}"),
    }
}
