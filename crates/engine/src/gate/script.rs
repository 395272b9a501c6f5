//! The Lua scripts, each joined to its prelude.

use std::sync::OnceLock;

use sha1::{Digest, Sha1};

pub struct Script {
    pub source: &'static str,
    /// Whether it may be sent again when nobody knows if it ran.
    pub repeatable: bool,
    sha: OnceLock<String>,
}

impl Script {
    pub const fn new(source: &'static str, repeatable: bool) -> Self {
        Self { source, repeatable, sha: OnceLock::new() }
    }

    pub fn sha(&self) -> &str {
        self.sha.get_or_init(|| hex::encode(Sha1::digest(self.source)))
    }
}

/// Upkeep must go on in a Redis that is full, since only the drain can make room. Buying must not.
macro_rules! script {
    (once $name:literal) => {
        $crate::gate::script::script!("", "", $name, false)
    };
    (serving $name:literal) => {
        $crate::gate::script::script!("", "", $name, true)
    };
    (upkeep $name:literal) => {
        $crate::gate::script::script!("#!lua flags=allow-oom\n", "", $name, true)
    };
    (catalogue $name:literal) => {
        $crate::gate::script::script!("#!lua flags=allow-oom\n", "catalogue/", $name, true)
    };
    ($flags:literal, $folder:literal, $name:literal, $repeatable:expr) => {{
        static SCRIPT: $crate::gate::script::Script = $crate::gate::script::Script::new(
            concat!(
                $flags,
                include_str!(concat!("lua/", $folder, "prelude.lua")),
                include_str!(concat!("lua/", $folder, $name, ".lua")),
            ),
            $repeatable,
        );
        &SCRIPT
    }};
}
pub(super) use script;
