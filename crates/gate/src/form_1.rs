//! Reads the messages that release 0.1.0 left in a stream. They are text, parted by tabs, with the buyer last.

use anyhow::{Result, bail};
use domain::{
    order::Order,
    queued::{Join, Queued},
};

pub fn read(payload: &[u8]) -> Result<Queued> {
    let text = str::from_utf8(payload)?;
    let fields: Vec<&str> = text.splitn(if text.starts_with("join\t") { 4 } else { 14 }, '\t').collect();
    Ok(match fields[..] {
        ["join", ticket, joined_ms, buyer] => {
            Queued::Join(Join { buyer: buyer.into(), ticket: ticket.into(), joined_ms: joined_ms.parse()? })
        }
        [id, "pending", quantity, sku, "pending", price, currency, "0", created_ms, "", "", "", "", buyer] => {
            Queued::Claim(Order {
                id: id.into(),
                buyer: buyer.into(),
                sku: sku.into(),
                quantity: quantity.parse()?,
                price: price.parse()?,
                currency: currency.into(),
                created_ms: created_ms.parse()?,
                ..Order::default()
            })
        }
        _ => bail!("the message is neither a claim nor a join"),
    })
}
