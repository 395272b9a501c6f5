//! Signs and sends one webhook.

use domain::{event::Signer, problem::Result, time::SECOND_MS};
use host::misconfigured;

use crate::engine::Engine;

pub const SEND_DEADLINE_MS: i64 = 10 * SECOND_MS;

/// While a secret is being changed, both sign.
pub(crate) async fn signers(engine: &Engine) -> Result<Vec<Signer>> {
    let mut signers = Vec::new();
    for name in ["webhook_secret", "webhook_secret_previous"] {
        let secret = engine.host.variable(name).await?;
        if signers.is_empty() || !secret.is_empty() {
            signers.push(Signer::new(&secret).ok_or_else(|| misconfigured(name, Signer::SECRET_RULE))?);
        }
    }
    Ok(signers)
}

/// The error is shown to the operator, so it never holds the URL or the driver's own words.
pub(crate) async fn send(engine: &Engine, url: &str, id: &str, body: &str) -> Result<(), String> {
    let timestamp_s = engine.host.now_ms() / SECOND_MS;
    let signers = signers(engine).await.map_err(|problem| problem.detail)?;
    let signatures: Vec<_> = signers.iter().map(|signer| signer.signature(id, timestamp_s, body)).collect();
    let request = http::Request::post(url)
        .header("content-type", "application/json")
        .header("content-length", body.len())
        .header("user-agent", "Stampede")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp_s)
        .header("webhook-signature", signatures.join(" "))
        .body(body.into())
        .map_err(|_| "The receiver's URL is not valid.")?;
    match engine.host.within(SEND_DEADLINE_MS, engine.sender.send(request)).await {
        Some(Ok(200..300)) => Ok(()),
        Some(Ok(status)) => Err(format!("The receiver answered {status}.")),
        Some(Err(error)) => {
            engine.host.log_failure("sending a webhook", &error.into());
            Err("The receiver could not be reached, or is not in the allow-list.".into())
        }
        None => Err("The receiver did not answer within 10 seconds.".into()),
    }
}
