//! A sale's settings, as the operator writes them.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Number;
use strum::EnumString;
use url::Url;

use crate::{
    check,
    order::derive_id,
    problem::Result,
    time::{SECOND_MS, Time},
    whole,
};

const MAX_ITEMS: usize = 1000;
pub const MAX_UNITS: i64 = 1_000_000_000;
pub const MAX_SECONDS: i64 = 365 * 86_400;
const MAX_WAIT_MS: i64 = 5000;
pub const MAX_SKU_CHARS: usize = 64;
/// With these two every amount is below 2^53, and so exact in JavaScript.
pub const MAX_PRICE: i64 = 9_000_000_000_000;
pub const MAX_QUANTITY: i64 = 1000;
pub const MAX_AMOUNT: i64 = MAX_PRICE * MAX_QUANTITY;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Settings {
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
    /// May contain `{sale}` and `{order}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout_url: Option<String>,
    /// A code of ISO 4217. It cannot change once there are orders.
    pub currency: String,
    pub starts_at: Time,
    pub ends_at: Time,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// Units over all items.
    #[serde(default = "constant::<1>", deserialize_with = "whole::read")]
    pub per_buyer_limit: i64,
    /// The time to pay. Null makes a confirmed order final. It may be left out only when everything is free.
    #[serde(default, deserialize_with = "stated")]
    pub hold_seconds: Option<Option<i64>>,
    /// How long after `pay_by` a payment can still be reported.
    #[serde(default = "constant::<60>", deserialize_with = "whole::read")]
    pub grace_seconds: i64,
    #[serde(default)]
    pub access: Access,
    /// Keeps its value when left out.
    pub paused: Option<bool>,
    #[serde(default)]
    pub limits: Limits,
    /// Gives tokens in turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<LineTerms>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct LineTerms {
    /// The time that each buyer has to buy.
    #[serde(default = "constant::<60>", deserialize_with = "whole::read")]
    pub turn_seconds: i64,
    /// Makes the line a draw.
    #[serde(default)]
    pub closes_at_start: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Item {
    pub sku: String,
    pub name: String,
    /// In minor units.
    #[serde(deserialize_with = "whole::read")]
    pub price: i64,
    /// The total ever offered.
    #[serde(deserialize_with = "whole::read")]
    pub stock: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    Public,
    Unlisted,
    Backend,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Limits {
    /// A buyer's next purchase this soon after an accepted one is refused. 0 is off.
    pub repeat_seconds: Number,
    /// After this many unpaid holds a buyer may buy no more. 0 or null is off.
    #[serde(deserialize_with = "whole::read")]
    pub lapsed_holds: Option<i64>,
    pub per_address_per_second: Option<Number>,
    pub per_second: Option<Number>,
    /// The size of the sale's bucket; by default one second's worth.
    #[serde(deserialize_with = "whole::read")]
    pub burst: Option<i64>,
    /// A purchase waits for the bucket only if the wait would be this short.
    #[serde(deserialize_with = "whole::read")]
    pub wait_ms: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Upcoming,
    Open,
    AllHeld,
    SoldOut,
    Paused,
    Ended,
    Recovering,
}

pub fn is_sale_id(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn constant<const VALUE: i64>() -> i64 {
    VALUE
}

/// Tells null apart from a field that was left out.
fn stated<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<i64>>, D::Error> {
    whole::read(deserializer).map(Some)
}

impl Settings {
    /// For what an operator sends. Stored settings are not checked again, since the checks may have changed since.
    pub fn checked(mut self) -> Result<Self> {
        self.currency = self.currency.trim().to_ascii_uppercase();
        for text in [&mut self.description, &mut self.image_url, &mut self.checkout_url] {
            *text = text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(Into::into);
        }
        self.check_presentation()?;
        self.check_items()?;
        self.check_terms()?;
        self.limits.check()?;
        self.hold_seconds.get_or_insert(None);
        Ok(self)
    }

    /// Names these very settings, whatever the orders do.
    pub fn revision(&self) -> String {
        derive_id(&["settings", &serde_json::json!(self).to_string()])
    }

    /// By sku.
    pub fn prices(&self) -> HashMap<String, i64> {
        self.items.iter().map(|item| (item.sku.clone(), item.price)).collect()
    }

    pub fn is_free(&self) -> bool {
        self.items.iter().all(|item| item.price == 0)
    }

    pub fn hold_ms(&self) -> Option<i64> {
        self.hold_seconds.flatten().map(|seconds| seconds * SECOND_MS)
    }

    fn check_presentation(&self) -> Result<()> {
        check::label("title", &self.title, 200)?;
        check::length("description", self.description.as_deref().unwrap_or_default(), 10_000)?;
        for (field, url) in [("image_url", &self.image_url), ("checkout_url", &self.checkout_url)] {
            let Some(url) = url else { continue };
            check::length(field, url, 2000)?;
            let is_web = Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
            check::that(is_web, field, "must be a whole URL that starts with https:// or http://")?;
        }
        Ok(())
    }

    fn check_items(&self) -> Result<()> {
        check::that((1..=MAX_ITEMS).contains(&self.items.len()), "items", "must hold 1 to 1000 items")?;
        let mut skus = HashSet::new();
        for (index, item) in self.items.iter().enumerate() {
            let field = |name: &str| format!("items[{index}].{name}");
            check::label(&field("sku"), &item.sku, MAX_SKU_CHARS)?;
            check::that(skus.insert(&item.sku), &field("sku"), "is also the sku of an earlier item")?;
            check::label(&field("name"), &item.name, 200)?;
            check::number(&field("price"), item.price, 0..=MAX_PRICE)?;
            check::number(&field("stock"), item.stock, 0..=MAX_UNITS)?;
        }
        Ok(())
    }

    fn check_terms(&self) -> Result<()> {
        check::that(self.starts_at < self.ends_at, "ends_at", "must be after starts_at")?;
        check::number("per_buyer_limit", self.per_buyer_limit, 1..=MAX_UNITS)?;
        check::number("grace_seconds", self.grace_seconds, 0..=MAX_SECONDS)?;
        if let Some(line) = &self.line {
            check::number("line.turn_seconds", line.turn_seconds, 1..=MAX_SECONDS)?;
            check::that(self.access != Access::Backend, "line", "cannot be joined when access is backend")?;
        }
        match self.hold_seconds {
            Some(Some(seconds)) => check::number("hold_seconds", seconds, 1..=MAX_SECONDS),
            Some(None) => Ok(()),
            None => check::that(
                self.is_free(),
                "hold_seconds",
                "is needed when an item has a price: give the seconds to pay, or null if a confirmed order is final",
            ),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            repeat_seconds: 1.into(),
            lapsed_holds: Some(3),
            per_address_per_second: None,
            per_second: None,
            burst: None,
            wait_ms: 0,
        }
    }
}

impl Limits {
    fn check(&self) -> Result<()> {
        let repeat_fits = self.repeat_seconds.as_f64().is_some_and(|seconds| (0.0..=86_400.0).contains(&seconds));
        check::that(repeat_fits, "limits.repeat_seconds", "must be from 0 to 86400")?;
        check::number("limits.lapsed_holds", self.lapsed_holds.unwrap_or(0), 0..=MAX_UNITS)?;
        for (field, rate) in
            [("limits.per_address_per_second", &self.per_address_per_second), ("limits.per_second", &self.per_second)]
        {
            let fits = rate.as_ref().and_then(Number::as_f64).is_none_or(|rate| (0.001..=1e6).contains(&rate));
            check::that(fits, field, "must be from 0.001 to 1000000, or left out for no limit")?;
        }
        check::that(self.burst.is_none() || self.per_second.is_some(), "limits.burst", "needs limits.per_second")?;
        check::number("limits.burst", self.burst.unwrap_or(1), 1..=1_000_000)?;
        check::number("limits.wait_ms", self.wait_ms, 0..=MAX_WAIT_MS)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::{Value, json};

    use super::*;

    pub fn with(changes: &Value) -> Result<Settings> {
        let mut sale = json!({
            "title": "Aurora", "currency": "CNY", "starts_at": "2027-06-18T12:00:00Z", "ends_at": "2027-06-18T13:00:00Z",
            "items": [{"sku": "42", "name": "Size 42", "price": 0, "stock": 100}],
        });
        sale.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        serde_json::from_value::<Settings>(sale).unwrap().checked()
    }

    #[test]
    fn what_is_left_out_takes_its_default() {
        let sale = with(&json!({})).unwrap();
        assert_eq!((sale.per_buyer_limit, sale.grace_seconds, sale.hold_ms()), (1, 60, None));
        assert_eq!((sale.limits.repeat_seconds, sale.limits.lapsed_holds), (1.into(), Some(3)));
    }

    #[test]
    fn stored_settings_read_back_unchanged() {
        let sale = with(&json!({"paused": true, "limits": {"per_second": 0.1, "lapsed_holds": null}})).unwrap();
        assert_eq!(serde_json::from_value::<Settings>(json!(sale)).unwrap(), sale);
    }

    #[test]
    fn stored_settings_open_though_input_like_them_is_refused() {
        let mut stored = json!(with(&json!({})).unwrap());
        (stored["title"], stored["retired_field"], stored["limits"]["retired"]) = (json!(" "), json!(1), json!(1));
        let settings: Settings = serde_json::from_value(stored).unwrap();
        assert_eq!(settings.title, " ");
        assert!(settings.checked().is_err());
    }

    #[test]
    fn input_as_typed_means_the_same() {
        assert_eq!(with(&json!({"currency": " cny", "image_url": ""})).unwrap(), with(&json!({})).unwrap());
    }

    #[test]
    fn each_wrong_field_is_named() {
        let item = |sku, price, stock| json!({"sku": sku, "name": "n", "price": price, "stock": stock});
        for (changes, field) in [
            (json!({"title": " "}), "title"),
            (json!({"ends_at": "2027-06-18T20:00:00+08:00"}), "ends_at"),
            (json!({"image_url": "javascript:alert(1)"}), "image_url"),
            (json!({"items": []}), "items"),
            (json!({"items": [item("a", 0, 1), item("a", 0, 1)]}), "items[1].sku"),
            (json!({"items": [item("a\tb", 0, 1)]}), "items[0].sku"),
            (json!({"items": [item("a", MAX_PRICE + 1, 1)]}), "items[0].price"),
            (json!({"items": [item("a", 0, -1)]}), "items[0].stock"),
            (json!({"items": [item("a", 1, 1)]}), "hold_seconds"),
            (json!({"per_buyer_limit": 0}), "per_buyer_limit"),
            (json!({"limits": {"per_second": 0}}), "limits.per_second"),
            (json!({"limits": {"burst": 5}}), "limits.burst"),
        ] {
            assert_eq!(with(&changes).unwrap_err().facts.field.as_deref(), Some(field));
        }
    }
}
