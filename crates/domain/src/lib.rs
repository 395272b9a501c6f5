//! The rules of a sale. Nothing here does I/O or reads a clock.

pub mod check;
pub mod event;
pub mod guard;
pub mod hold_clock;
pub mod jwt;
pub mod lifecycle;
pub mod line;
pub mod money;
pub mod order;
pub mod problem;
pub mod queued;
pub mod sale;
pub mod shuffle;
pub mod stock;
pub mod time;
pub mod token;
pub mod update;
pub mod whole;
