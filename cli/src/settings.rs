//! The settings: stampede.toml, and the environment over it.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use host::MIN_SECRET_BYTES;
use toml::{Table, Value};

use crate::manifest::Manifest;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:3000";
const VARIABLE_PREFIX: &str = "SPIN_VARIABLE_";

#[derive(clap::Args)]
pub struct Sources {
    /// The file of settings. [default: stampede.toml]
    #[arg(long, global = true, env = "STAMPEDE_CONFIG")]
    config: Option<PathBuf>,
    /// Spin's manifest. [default: the spin.toml beside the program]
    #[arg(long, global = true)]
    from: Option<PathBuf>,
    /// The Spin program.
    #[arg(long, global = true, env = "STAMPEDE_SPIN", default_value = "spin")]
    spin: PathBuf,
}

pub struct Settings {
    pub file: PathBuf,
    pub listen: String,
    pub manifest: Manifest,
    pub spin: PathBuf,
    /// Those that are set, and not empty.
    pub variables: BTreeMap<String, String>,
}

impl Sources {
    pub fn file(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new("stampede.toml"))
    }
}

impl Settings {
    pub fn read(sources: &Sources) -> Result<Self> {
        let (file, manifest) = (sources.file(), Manifest::read(sources.from.as_deref())?);
        let mut variables = BTreeMap::new();
        if sources.config.is_some() || file.exists() {
            let read = fs::read_to_string(file).map_err(Into::into).and_then(|text| parse(&text));
            variables = read.with_context(|| format!("cannot read {}", file.display()))?;
        }
        let listen = variables.remove("listen").unwrap_or(DEFAULT_LISTEN.into());
        if let Some(unknown) = variables.keys().find(|name| !manifest.variables.contains_key(*name)) {
            bail!("{} has the unknown setting {unknown}. docs/variables.md lists the known ones", file.display());
        }
        for name in manifest.variables.keys() {
            variables.extend(env::var(environment_name(name)).ok().map(|value| (name.clone(), value.trim().into())));
        }
        variables.retain(|_, value| !value.is_empty());
        Ok(Self { file: file.into(), listen, manifest, spin: sources.spin.clone(), variables })
    }

    /// With the manifest's default.
    pub fn get(&self, name: &str) -> &str {
        let default = || self.manifest.variables.get(name)?.default.as_ref();
        self.variables.get(name).or_else(default).map_or("", String::as_str)
    }

    pub fn require(&self, name: &str) -> Result<&str> {
        let first_step = if self.file.exists() { "" } else { "Run `stampede init` first. " };
        ensure!(!self.get(name).is_empty(), "{name} is not set. {first_step}{}", self.how_to_set(name));
        Ok(self.get(name))
    }

    pub fn secret(&self, name: &str) -> Result<&str> {
        let secret = self.require(name)?;
        ensure!(secret.len() >= MIN_SECRET_BYTES, "{name} must be at least {MIN_SECRET_BYTES} bytes long");
        Ok(secret)
    }

    pub fn how_to_set(&self, name: &str) -> String {
        format!("Set {name} in {}, or {} in the environment", self.file.display(), environment_name(name))
    }
}

pub fn environment_name(variable: &str) -> String {
    format!("{VARIABLE_PREFIX}{}", variable.to_uppercase())
}

pub fn random_secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// An error does not quote its line, which may hold a secret.
fn parse(text: &str) -> Result<BTreeMap<String, String>> {
    let table: Table = toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count());
        anyhow!("line {}: {}", line + 1, error.message().trim_end())
    })?;
    let setting = |(name, value): (String, Value)| {
        let text = as_text(&value).with_context(|| format!("{name} must be text in quotes, or a list of such"))?;
        Ok((name, text))
    };
    table.into_iter().map(setting).collect()
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Boolean(_) | Value::Integer(_) => Some(value.to_string()),
        Value::Array(items) => Some(items.iter().map(as_text).collect::<Option<Vec<_>>>()?.join(",")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = parse("cors_origins = 'a,b'\nguest_sign_in = 'true'\nlisten = '8080'\n").unwrap();
        let saved = "\u{feff}# Ours\r\ncors_origins = [\"a \", 'b']\r\nguest_sign_in=true\r\n  listen = 8080";
        assert_eq!(parse(saved).unwrap(), clean);
    }

    #[test]
    fn a_fault_names_its_line_and_shows_no_secret() {
        let fault = parse("listen = 1\nadmin_token = hunter2\n").unwrap_err().to_string();
        assert!(fault.starts_with("line 2: ") && !fault.contains("hunter2"), "{fault}");
    }
}
