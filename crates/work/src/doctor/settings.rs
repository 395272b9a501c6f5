//! Checks on the app's variables.

use host::{allow_list, list_items, network};
use ledger::events::Selection;

use super::check::Check;
use crate::{engine::Engine, webhook};

/// Each variable that holds URLs, with the one that allows them.
const DESTINATIONS: [(&str, &str); 5] = [
    ("redis_url", "redis_allow"),
    ("sentinel_urls", "sentinel_allow"),
    ("mysql_url", "mysql_allow"),
    ("webhook_url", "webhook_allow"),
    ("alert_url", "alert_allow"),
];

pub async fn check(engine: &Engine) -> Vec<Check> {
    let allows_guests = engine.host.is_on("guest_sign_in").await.unwrap_or(false);
    let guests = if allows_guests { "Anyone can sign in to the demo sale." } else { "It is off." };
    let secrets =
        engine.host.secret("buyer_secret").await.and(engine.host.optional_secret("buyer_secret_previous").await);
    let secret_fault = secrets.err().map(|problem| problem.detail.into_owned());
    let proxies = variable(engine, "trusted_proxies").await;
    let unreadable = list_items(&proxies).position(|entry| network::parse(entry).is_none());
    let proxies_fault =
        unreadable.map(|index| format!("Make entry {} an address or a network such as 10.0.0.0/8.", index + 1));
    vec![
        unless("allow_lists", "An entry does not cover its URL.", allow_list_fault(engine).await),
        unless("buyer_secret", "Buyers cannot sign in.", secret_fault),
        unless("webhooks", "They are not set up rightly.", webhook_fault(engine).await),
        unless("trusted_proxies", "An entry cannot be read, and is passed over.", proxies_fault),
        Check::new("guest_sign_in", !allows_guests, guests, "Unset guest_sign_in outside a demo."),
    ]
}

fn unless(name: &'static str, fault: &str, fix: Option<String>) -> Check {
    Check::new(name, fix.is_none(), if fix.is_some() { fault } else { "No fault is found." }, fix.unwrap_or_default())
}

async fn variable(engine: &Engine, name: &'static str) -> String {
    engine.host.variable(name).await.as_deref().unwrap_or_default().into()
}

async fn allow_list_fault(engine: &Engine) -> Option<String> {
    for (urls_name, entry_name) in DESTINATIONS {
        let (urls, entry) = (variable(engine, urls_name).await, variable(engine, entry_name).await);
        let urls: Vec<&str> =
            if urls_name == "sentinel_urls" { list_items(&urls).collect() } else { urls.lines().collect() };
        // The portable edition is for the hosts that cannot pass over an empty entry.
        if entry.is_empty() && urls.is_empty() && !engine.host.runs_workers() {
            return Some(format!("Unset {entry_name}. Before Spin 4.1, an empty entry voids the whole list."));
        }
        if urls.iter().any(|url| !allow_list::covers(&entry, url))
            || !(entry.is_empty() || allow_list::is_entry(&entry))
        {
            return Some(format!(
                "Set {entry_name} to one scheme://host:port that covers {urls_name}, with no password, path or comma."
            ));
        }
    }
    None
}

async fn webhook_fault(engine: &Engine) -> Option<String> {
    if variable(engine, "webhook_url").await.is_empty() {
        return None;
    }
    if let Err(problem) = webhook::signers(engine).await {
        return Some(problem.detail.into());
    }
    let selection = Selection::read(engine.host).await.ok()?;
    let name = selection.unknown_name()?;
    Some(format!("Correct {name} in webhook_events. Until then every type of event is sent."))
}
