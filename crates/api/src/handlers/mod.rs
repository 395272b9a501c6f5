//! One function for each route of the table.

pub mod bulk;
pub mod buying;
pub mod edits;
pub mod events;
mod export;
pub mod holds;
pub mod line;
pub mod metrics;
pub mod orders;
pub mod refunds;
pub mod sales;
pub mod storefront;
pub mod system;
