//! The release archive, which needs nothing but Spin to run.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use crate::{process::Process, root, scratch};

pub const NAME: &str = concat!("stampede-", env!("CARGO_PKG_VERSION"));
const BUILT: &str = "target/wasm32-unknown-unknown/release/";
const AS_THEY_ARE: [&str; 7] = ["README.md", "CHANGELOG.md", "LICENSE", "deploy", "docs", "examples", "migrations"];

pub async fn write(destination: &Path) -> Result<PathBuf> {
    let staging = scratch()?;
    let folder = staging.path().join(NAME);
    fs::create_dir_all(folder.join("components"))?;
    for name in ["spin.toml", "spin.portable.toml"] {
        let manifest = fs::read_to_string(root(name))?;
        for source in manifest.split('"').filter(|text| text.starts_with(BUILT)) {
            fs::copy(root(source), folder.join(source.replace(BUILT, "components/")))?;
        }
        let lines =
            manifest.lines().filter(|line| !line.starts_with("build =") && !line.starts_with("# One command builds"));
        fs::write(folder.join(name), lines.map(|line| line.replace(BUILT, "components/") + "\n").collect::<String>())?;
    }
    Process::run(Command::new("cp").arg("-R").args(AS_THEY_ARE.map(root)).arg(&folder), None).await?;
    let archive = destination.join(format!("{NAME}.tar.gz"));
    Process::run(Command::new("tar").arg("-czf").arg(&archive).arg(NAME).current_dir(staging.path()), None).await?;
    Ok(archive)
}
