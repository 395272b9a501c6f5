//! Whatever needs both stores: draining, recovery, webhooks, the audit and the doctor. It serves no HTTP.

pub mod audit;
mod courier;
pub mod doctor;
pub mod drain;
mod drain_step;
mod engine;
pub mod inline;
pub mod notify;
pub mod order_actions;
mod proofreading;
pub mod reconcile;
pub mod removal;
pub mod stale_gates;
pub mod sweep;
mod watch;
pub mod webhook;
mod writer;

pub use engine::{Engine, HttpSender};
