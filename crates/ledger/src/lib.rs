//! The ledger: MySQL has the last word on every unit. It knows nothing of Redis.

pub mod alerts;
pub mod attendance;
mod change;
mod claims;
mod driver;
mod editing;
pub mod entrants;
pub mod events;
mod guard;
mod holds;
mod line;
pub mod migrations;
mod mysql_url;
mod operations;
pub mod orders;
pub mod parked;
mod payments;
mod pool;
pub mod refunds;
pub mod removal;
mod restocks;
mod revival;
pub mod sales;
pub mod schema;
mod session;
mod sql;
pub mod tallies;

pub use driver::{MysqlConnection, MysqlDriver};
pub use editing::Edit;
pub use holds::{Action, OrderAction};
pub use operations::{Committed, Contest, LockedSale, Operations};
pub use payments::Report;
pub use pool::Ledger;
pub use restocks::Restock;
pub use session::Session;
