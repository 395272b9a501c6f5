//! One thing that the doctor has looked at.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    detail: String,
    /// Only when the check fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

impl Check {
    pub fn new(name: &'static str, ok: bool, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, ok, detail: detail.into(), fix: (!ok).then(|| fix.into()) }
    }
}
