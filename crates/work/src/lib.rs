//! Whatever needs both stores: draining, recovery, webhooks, the audit and the doctor. It serves no HTTP.

pub mod audit;
mod batch;
pub mod doctor;
pub mod drain;
mod drain_step;
mod engine;
pub mod inline;
pub mod notify;
pub mod order_actions;
pub mod reconcile;
pub mod removal;
pub mod sweep;

pub use engine::{Engine, HttpSender};
