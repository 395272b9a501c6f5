//! JSON Merge Patch (RFC 7396), on a sale's settings.

use std::borrow::Cow;

use domain::{problem::Result, sale::Settings};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input;

/// For these a null is a value, and does not ask for the default.
const MAY_BE_NULL: [&str; 2] = ["hold_seconds", "lapsed_holds"];

#[derive(Deserialize)]
pub struct SettingsPatch(Value);

impl SettingsPatch {
    pub fn apply_to(self, settings: &Settings) -> Result<Settings> {
        let mut merged = json!(settings);
        // A free sale need not have said how long there is to pay, so a patch that gives it a price must.
        if settings.is_free() && settings.hold_ms().is_none() {
            merged.as_object_mut().and_then(|fields| fields.remove("hold_seconds"));
        }
        merge(&mut merged, self.0);
        input::json(merged.to_string().as_bytes(), &[])
    }
}

/// A null for a field that is not there stays, so that a misspelt name is refused like any other.
fn merge(target: &mut Value, patch: Value) {
    let Value::Object(changes) = patch else { return *target = patch };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, change) in changes {
        let removes = change.is_null() && !MAY_BE_NULL.contains(&name.as_str());
        if !removes || target.as_object_mut().and_then(|fields| fields.remove(&name)).is_none() {
            merge(&mut target[name], change);
        }
    }
}

impl JsonSchema for SettingsPatch {
    fn schema_name() -> Cow<'static, str> {
        "SettingsPatch".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "description": "A JSON Merge Patch of Settings. A list is replaced whole."})
    }
}
