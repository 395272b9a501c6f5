//! Adds to an item's stock, once for each key.

use std::collections::HashSet;

use domain::{
    check,
    problem::{Code, Problem, Result},
    sale::MAX_UNITS,
    whole,
};
use host::{value::Fields, values};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    change::Change,
    editing::{self, Edit},
};

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Restock {
    sku: String,
    #[serde(deserialize_with = "whole::read")]
    add: i64,
    /// The same key in the same sale names the same restock.
    key: String,
}

pub(crate) async fn add(change: &mut Change<'_>, Restock { sku, add, key }: Restock) -> Result<()> {
    check::outside_id("key", &key)?;
    check::number("add", add, 1..=MAX_UNITS)?;
    let (db, sale) = (change.db, &change.sale);
    let earlier = "SELECT sku, added FROM stampede_restocks WHERE sale = ? AND restock_key = ?";
    let read = |row: &mut Fields| Ok((row.read::<String>()?, row.read::<i64>()?));
    if let Some((its_sku, added)) = db.query(earlier, values![&sale.id, &key], read).await?.pop() {
        let detail = format!("This key has already added {added} to the item {its_sku}. Nothing more is added.");
        return (its_sku == sku && added == add).ok_or_else(|| Code::Conflict.because(detail).at("key"));
    }

    let mut settings = sale.settings.clone();
    let item = settings.items.iter_mut().find(|item| item.sku == sku);
    let item = item.ok_or_else(|| Problem::invalid("sku", "is not an item of this sale"))?;
    item.stock += add;
    check::that(item.stock <= MAX_UNITS, "add", &format!("would take the stock past {MAX_UNITS}"))?;
    db.execute("INSERT INTO stampede_restocks VALUES (?, ?, ?, ?)", values![&sale.id, key, sku, add]).await?;
    editing::edit(change, Edit { settings, claimed: Ok(HashSet::new()) }).await
}
