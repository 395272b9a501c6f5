//! `./dev package`: the release archive, which needs nothing but Spin to run.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use toml_edit::DocumentMut;
use tools::{process::Process, root, scratch};

use crate::steps::as_given;

const NAME: &str = concat!("stampede-", env!("CARGO_PKG_VERSION"));
const AS_THEY_ARE: [&str; 7] = ["README.md", "CHANGELOG.md", "LICENSE", "deploy", "docs", "examples", "migrations"];

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write it into. [default: target]
    #[arg(long)]
    into: Option<PathBuf>,
}

pub async fn run(options: Options) -> Result<()> {
    let staging = scratch()?;
    let folder = staging.path().join(NAME);
    fs::create_dir_all(folder.join("components"))?;
    fs::create_dir_all(folder.join("bin"))?;
    fs::copy(root(harness::app::PROGRAM), folder.join("bin/stampede"))?;
    for manifest in ["spin.toml", "spin.portable.toml"] {
        copy_edition(manifest, &folder)?;
    }
    Process::run(Command::new("cp").arg("-R").args(AS_THEY_ARE.map(root)).arg(&folder), None).await?;

    let destination = options.into.as_deref().map_or(root("target"), as_given);
    fs::create_dir_all(&destination)?;
    let archive = destination.join(format!("{NAME}.tar.gz"));
    Process::run(Command::new("tar").arg("-czf").arg(&archive).arg(NAME).current_dir(staging.path()), None).await?;
    println!("{}", archive.display());
    Ok(())
}

/// Copies a manifest's components, and writes the manifest so that it names the copies and builds nothing.
fn copy_edition(name: &str, folder: &Path) -> Result<()> {
    let mut manifest: DocumentMut = fs::read_to_string(root(name))?.parse()?;
    for (id, component) in manifest["component"].as_table_mut().context("a manifest has no components")?.iter_mut() {
        let copy = format!("components/{id}.wasm");
        fs::copy(root(component["source"].as_str().context("a component has no source")?), folder.join(&copy))?;
        component["source"] = toml_edit::value(copy);
        component.as_table_mut().and_then(|settings| settings.remove("build"));
    }
    Ok(fs::write(folder.join(name), manifest.to_string())?)
}
