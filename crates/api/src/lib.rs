//! The HTTP API: its table of routes, and their handlers. It knows nothing of Spin.

mod address;
mod answers;
pub mod batches;
mod cors;
mod handlers;
mod input;
mod merge_patch;
#[cfg(test)]
mod openapi;
mod paging;
mod precondition;
mod reply;
mod request;
mod route;
mod router;
pub mod routes;
mod sale_view;
mod spreadsheet;

pub use reply::{Body, Reply};
pub use request::{Incoming, Request};
pub use route::{Role, Route};
pub use router::Router;
