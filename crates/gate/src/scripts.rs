//! The scripts in lua/, as build.rs has assembled them.
//!
//! Those that begin with `allow-oom` also run in a Redis that is full, since only the drain can make room.

#[derive(Clone, Copy)]
pub struct Script {
    pub source: &'static str,
    pub sha: &'static str,
    /// Whether it may be sent again when nobody knows if it ran.
    pub is_repeatable: bool,
}

impl Script {
    const fn new(source: &'static str, sha: &'static str) -> Self {
        Self { source, sha, is_repeatable: true }
    }

    pub const fn at_most_once(self) -> Self {
        Self { is_repeatable: false, ..self }
    }
}

include!(concat!(env!("OUT_DIR"), "/scripts.rs"));
