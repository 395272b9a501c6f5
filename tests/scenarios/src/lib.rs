//! Stories told over HTTP to the real components, Redis and MySQL. Run them with `./dev test scenarios [name]`.
#![cfg(test)]

mod audit;
mod bad_input;
mod bulk;
mod buying;
mod chaos;
mod clocks;
mod crashes;
mod damage;
mod degradation;
mod edits;
mod export;
mod failovers;
mod front;
mod holds;
mod late_money;
mod limits;
mod line;
mod migrations;
mod monitoring;
mod nginx;
mod outages;
mod program;
mod promises;
mod recovery;
mod release;
mod sales;
mod topologies;
mod upgrade;
mod webhooks;

/// What nearly every scenario needs.
mod prelude {
    pub use futures::future::{join, join_all};
    pub use harness::{
        api::Reply,
        eventually,
        proxy::{Mode, Snare, holding},
        receiver::Receiver,
        sale::{Sale, crowd, in_seconds, item, text},
        sleep_ms,
        stack::{Plan, Stack},
    };
    pub use serde_json::{Value, json};

    /// An instance's first call has no token key, and only learns it.
    pub fn is_unlucky_claim(request: &[u8]) -> bool {
        holding("the-unlucky-buyer")(request) && !request.array_windows().any(|bytes| bytes == b"token_key\xa0")
    }

    pub fn is_win(reply: &Reply) -> bool {
        matches!(reply.status, 200 | 202)
    }

    pub fn wins(replies: &[Reply]) -> usize {
        replies.iter().filter(|reply| is_win(reply)).count()
    }

    pub fn with_status(orders: &[Value], status: &str) -> usize {
        orders.iter().filter(|order| order["status"] == status).count()
    }

    pub fn distinct(rows: &[Value], field: &str) -> usize {
        rows.iter().map(|row| text(&row[field])).collect::<std::collections::HashSet<_>>().len()
    }

    pub fn ms(time: &Value) -> i64 {
        text(time).parse::<jiff::Timestamp>().unwrap().as_millisecond()
    }
}
