//! What the program needs to know of spin.toml.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Manifest {
    #[serde(skip)]
    pub path: PathBuf,
    pub variables: BTreeMap<String, Variable>,
    pub trigger: Triggers,
}

#[derive(Deserialize)]
pub struct Variable {
    pub default: Option<String>,
}

#[derive(Deserialize)]
pub struct Triggers {
    pub http: Vec<HttpTrigger>,
}

#[derive(Deserialize)]
pub struct HttpTrigger {
    #[serde(default)]
    pub id: String,
    pub route: String,
    pub component: String,
}

impl Manifest {
    /// With no path, it is the nearest one above the program, as in the archive and in a checkout.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let path = match path {
            Some(path) => path.into(),
            None => {
                let (program, here) = (env::current_exe()?, env::current_dir()?);
                let mut candidates = program.ancestors().skip(1).chain([&*here]).map(|folder| folder.join("spin.toml"));
                let found = candidates.find(|candidate| candidate.exists());
                found.context(
                    "there is no spin.toml. Leave the program in the archive's bin/, or name one with --from",
                )?
            }
        };
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let manifest = toml::from_str(&text).with_context(|| format!("{} is not Stampede's", path.display()))?;
        Ok(Self { path, ..manifest })
    }
}
