//! What runs the components: Spin, or the test host where there is none.

use std::{env, path::PathBuf};

use crate::{programs::SPIN, root};

#[derive(Clone)]
pub enum Runtime {
    Spin(PathBuf),
    TestHost,
}

impl Runtime {
    /// `STAMPEDE_RUNTIME=test-host` passes Spin over.
    pub fn find() -> Self {
        let wants_spin = env::var("STAMPEDE_RUNTIME").as_deref() != Ok("test-host");
        SPIN.installed().filter(|_| wants_spin).map_or(Self::TestHost, Self::Spin)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Spin(_) => "Spin",
            Self::TestHost => "the test host (no Spin 4.1 or later is in use)",
        }
    }

    /// The test host takes the commands and flags of Spin that are in use.
    pub fn program(&self) -> PathBuf {
        match self {
            Self::Spin(spin) => spin.clone(),
            Self::TestHost => root("target/debug/test-host"),
        }
    }
}
