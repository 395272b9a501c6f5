//! All of Stampede's logic. docs/architecture.md has the map.

pub mod app;
pub mod domain;
mod gate;
pub mod handlers;
pub mod host;
mod ledger;
mod pace;
pub mod problem;
mod sharing;
pub mod value;
pub mod work;
