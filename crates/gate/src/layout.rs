//! What Rust and Lua must agree on. build.rs hands it to every script.

/// The form of the records that this release writes. Raise it when an earlier release would misread one of them, and
/// keep a reader for the stream's earlier forms: all else in a gate is built again from the ledger.
pub const FORM: u8 = 2;

/// Forms are control characters other than white space, so stray text is not taken for the work of a later release.
pub const LAST_POSSIBLE_FORM: u8 = 31;

/// Each is `stampede:{sale}:name`, so a sale lives on one shard.
pub const SALE_KEYS: &[&str] = &["gate", "orders", "buyers", "claims", "lease", "rates", "line"];

/// Each is `stampede:{_}:name`, a tag that no sale can have.
pub const CATALOGUE_KEYS: &[&str] =
    &["replid", "mark", "sales", "listed", "wanted", "swept", "drain", "notify", "drain_rung", "notify_rung"];
