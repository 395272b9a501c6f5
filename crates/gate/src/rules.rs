//! A sale's settings in the form that the scripts read.

use domain::sale::{Access, Settings};
use serde_json::{Number, Value, json};

pub fn edit(sale: &Settings) -> Value {
    let offers = sale.items.iter().map(|item| (&item.sku, json!({"price": item.price, "stock": item.stock})));
    json!({"settings": json!(sale).to_string(), "rules": rules(sale), "offers": Value::from_iter(offers)})
}

/// Lua does not tell a whole number from a fraction that equals it.
pub fn are_of(sale: &Settings, copy: &Value) -> bool {
    fn agree(one: &Value, other: &Value) -> bool {
        match (one, other) {
            (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
            (Value::Object(one), Value::Object(others)) => {
                one.len() == others.len() && one.iter().all(|(name, value)| agree(value, &other[name]))
            }
            _ => one == other,
        }
    }
    agree(&rules(sale), copy)
}

/// Every call unpacks these, so what is off is left out.
fn rules(sale: &Settings) -> Value {
    let limits = &sale.limits;
    let rate = |per_second: &Option<Number>, burst: Option<i64>| {
        let per_second = per_second.as_ref()?.as_f64()?;
        Some(json!({"interval_ms": 1000.0 / per_second, "burst": burst.unwrap_or((per_second as i64).max(1))}))
    };
    let mut rules = json!({
        "starts_ms": sale.starts_at.0,
        "ends_ms": sale.ends_at.0,
        "paused": sale.paused,
        "hidden": sale.access == Access::Backend,
        "has_holds": sale.hold_ms().is_some() && sale.items.iter().any(|item| item.price > 0),
        "currency": sale.currency,
        "only_sku": (sale.items.len() == 1).then(|| &sale.items[0].sku),
        "per_buyer_limit": sale.per_buyer_limit,
        "lapsed_holds": limits.lapsed_holds.filter(|holds| *holds > 0),
        "repeat_ms": limits.repeat_seconds.as_f64().map(|seconds| (seconds * 1000.0).round()),
        "address": rate(&limits.per_address_per_second, None),
        "bucket": rate(&limits.per_second, limits.burst),
        "line": sale.line.is_some(),
        "closes_at_start": sale.line.as_ref().map(|line| line.closes_at_start),
        "wait_ms": limits.per_second.as_ref().map(|_| limits.wait_ms),
    });
    rules.as_object_mut().expect("it was made as an object").retain(|_, value| !value.is_null() && *value != false);
    rules
}
