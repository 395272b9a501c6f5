//! spin.toml, with its `{{ variable }}` templates filled in from `SPIN_VARIABLE_*`.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Manifest {
    variables: HashMap<String, Variable>,
    pub trigger: Triggers,
    pub component: HashMap<String, ComponentSettings>,
}

#[derive(Deserialize)]
struct Variable {
    default: Option<String>,
}

#[derive(Deserialize)]
pub struct Triggers {
    pub http: Vec<HttpTrigger>,
    #[serde(default)]
    pub redis: Vec<RedisTrigger>,
}

#[derive(Deserialize)]
pub struct HttpTrigger {
    pub route: String,
    pub component: String,
}

#[derive(Deserialize)]
pub struct RedisTrigger {
    pub address: String,
    pub channel: String,
    pub component: String,
}

#[derive(Deserialize)]
pub struct ComponentSettings {
    pub source: PathBuf,
    #[serde(default)]
    pub allowed_outbound_hosts: Vec<String>,
    #[serde(default)]
    pub variables: HashMap<String, String>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut manifest: Self = toml::from_str(&text)?;
        let mut values = HashMap::new();
        for (name, variable) in &manifest.variables {
            let source = format!("SPIN_VARIABLE_{}", name.to_uppercase());
            let value = env::var(&source).ok().or(variable.default.clone());
            values.insert(name.as_str(), value.with_context(|| format!("{source} is required"))?);
        }
        for trigger in &mut manifest.trigger.redis {
            trigger.address = fill(&trigger.address, &values)?;
        }
        for component in manifest.component.values_mut() {
            component.source = path.with_file_name("").join(&component.source);
            for template in component.allowed_outbound_hosts.iter_mut().chain(component.variables.values_mut()) {
                *template = fill(template, &values)?;
            }
        }
        Ok(manifest)
    }
}

fn fill(template: &str, values: &HashMap<&str, String>) -> Result<String> {
    let Some((before, rest)) = template.split_once("{{") else { return Ok(template.into()) };
    let (name, after) = rest.split_once("}}").with_context(|| format!("unclosed template in {template:?}"))?;
    let value = values.get(name.trim()).with_context(|| format!("unknown variable in {template:?}"))?;
    Ok(format!("{before}{value}{}", fill(after, values)?))
}
