//! Finds, installs and runs the programs that developers need.

pub mod programs;
pub mod runtime;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
pub use process;
use tempfile::TempDir;

/// A path in the checkout.
pub fn root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders deep").join(path)
}

/// On the checkout's disk, since the system's temporary folder may be in memory and sync nothing.
pub fn scratch() -> Result<TempDir> {
    fs::create_dir_all(root("target/scratch"))?;
    Ok(tempfile::Builder::new().prefix("").tempdir_in(root("target/scratch"))?)
}
