//! Delivers webhooks and alerts.

#[spin_sdk::redis_subscriber]
async fn on_bell(_: Vec<u8>) -> Result<(), String> {
    work::notify::run(platform::engine()).await;
    Ok(())
}
