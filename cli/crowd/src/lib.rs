//! Plays a crowd of buyers, for rehearsals and the benchmark.

mod buyers;
pub mod load;

pub use buyers::{Crowd, MINIMAL};
