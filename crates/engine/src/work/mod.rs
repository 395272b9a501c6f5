//! Whatever needs both stores: committing claims, keeping the gate in step, delivering events, and checking.

pub(crate) mod audit;
mod batch;
pub(crate) mod doctor;
pub mod drain;
pub mod inline;
pub mod notify;
pub(crate) mod reconcile;
pub(crate) mod settle;
pub(crate) mod sweep;
mod tend;
