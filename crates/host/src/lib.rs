//! What an instance has from its platform, and how its requests share it. It knows no store.

pub mod allow_list;
mod breaker;
mod grouped_calls;
mod host;
mod linger;
pub mod network;
mod platform;
mod semaphore;
pub mod value;

pub use breaker::Breaker;
pub use grouped_calls::GroupedCalls;
pub use host::{Host, MIN_SECRET_BYTES, list_items, misconfigured};
pub use platform::{Platform, Signal};
pub use semaphore::Semaphore;
