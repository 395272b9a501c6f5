//! Commits claims to the ledger, ends holds and restores gates.

#[spin_sdk::redis_subscriber]
async fn on_bell(_: Vec<u8>) -> Result<(), String> {
    work::drain::run(platform::engine()).await;
    Ok(())
}
