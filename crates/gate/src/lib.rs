//! The gate: Redis admits the crowd quickly, and answers all its questions. It knows nothing of MySQL.

mod answer;
mod bell;
mod buying;
mod catalogue;
mod claim;
mod client;
mod copying;
mod doubts;
mod driver;
mod fault;
mod form_1;
mod gates;
mod health;
mod inspection;
mod layout;
mod line;
mod message;
mod node;
mod phases;
mod place;
mod reading;
mod record;
mod rules;
mod scripts;
mod snapshot;
mod stream;
mod tokens;

pub use bell::{Readiness, Worker};
pub use catalogue::{Contents, Listing};
pub use claim::{Address, Claim, Purchase, Purchased};
pub use doubts::Vouching;
pub use driver::{RedisConnection, RedisDriver};
pub use gates::{Caller, Gate, Gates};
pub use inspection::{Inspection, Phase};
pub use message::{Message, MessageId};
pub use snapshot::{Books, Snapshot};
