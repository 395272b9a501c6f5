//! The rules. Nothing here does I/O or reads a clock.

pub mod address;
pub mod admission;
pub mod allow_list;
pub mod buyer;
pub mod check;
pub mod event;
pub mod lifecycle;
pub mod line;
pub mod order;
pub mod sale;
pub mod shuffle;
pub mod spreadsheet;
pub mod stock;
pub mod time;
pub mod token;
pub mod update;

/// Property tests draw the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(618),
        failure_persistence: None,
        ..Default::default()
    }
}
