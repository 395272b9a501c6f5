//! Builds the released commit from the repository's history, for the upgrade test and `./dev bench cost`.

use std::{fs, process::Command};

use anyhow::{Context, Result};
use harness::app::{HTTP_COMPONENTS, RELEASED_COMMIT, RELEASED_FOLDER, WORKERS};
use tools::{process::Process, root};

use crate::steps::{announce, building, run_in_root};

pub async fn build() -> Result<()> {
    let folder = root(RELEASED_FOLDER);
    let (archive, done) = (folder.join("source.tar"), folder.join(RELEASED_COMMIT));
    if done.exists() {
        return Ok(());
    }
    announce(&format!("Building the released commit {RELEASED_COMMIT}"));
    fs::create_dir_all(&folder)?;
    run_in_root(Command::new("git").args(["archive", RELEASED_COMMIT, "--output"]).arg(&archive))
        .await
        .context("this needs the repository's history; in a shallow clone, run: git fetch --unshallow")?;
    run_in_root(Command::new("tar").arg("-xf").arg(&archive).arg("-C").arg(&folder)).await?;
    // Spin 4.4 words one error otherwise, and the release would not run there. This changes nothing that it stores.
    let faults = folder.join("functions/engine/src/gate/fault.rs");
    fs::write(&faults, fs::read_to_string(&faults)?.replace("NoScriptError", "NoScript"))?;
    let packages: Vec<_> = HTTP_COMPONENTS.iter().chain(&WORKERS).map(|name| format!("{name}-component")).collect();
    Process::run(&mut building(&folder, "wasm32-unknown-unknown", &packages), None).await?;
    Ok(fs::write(done, "")?)
}
