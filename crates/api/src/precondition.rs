//! `If-Match` and `If-None-Match`, which keep one operator's edit from undoing another's.

use domain::problem::{Code, Result};
use ledger::sales::Sale;

use crate::request::Incoming;

pub fn etag(sale: &Sale) -> String {
    format!("\"{}\"", sale.settings.revision())
}

/// `sale` must be locked. A new one is at version 0.
pub fn check(incoming: &dyn Incoming, sale: &Sale) -> Result<()> {
    // A proxy that compresses makes a tag weak, and a shell takes its quotes. Neither changes the settings.
    let revision = sale.settings.revision();
    let names_sale = |tags: &str| {
        let mut tags = tags.split(',').map(|tag| tag.trim().trim_prefix("W/").trim_matches('"'));
        sale.version > 0 && tags.any(|tag| tag == "*" || tag == revision)
    };
    if !incoming.header("if-match").is_empty() && !names_sale(&incoming.text("if-match")) {
        return Err(Code::Stale.into());
    }
    if names_sale(&incoming.text("if-none-match")) {
        return Err(Code::Stale.because("A sale with this id exists. Nothing was changed."));
    }
    Ok(())
}
