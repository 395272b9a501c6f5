//! All that one instance works with.

use async_trait::async_trait;
use domain::{order::Order, problem::Result};
use gate::{Gates, RedisDriver};
use host::{GroupedCalls, Host, Platform};
use ledger::{Ledger, MysqlDriver, OrderAction};

/// The port through which webhooks and the drain's calls to `health_urls` leave.
#[async_trait(?Send)]
pub trait HttpSender {
    /// Gives the status of the reply.
    async fn send(&self, request: http::Request<Vec<u8>>) -> anyhow::Result<u16>;
}

pub struct Engine {
    pub host: &'static Host,
    pub gates: Gates,
    pub ledger: Ledger,
    pub(crate) sender: Box<dyn HttpSender>,
    pub(crate) order_actions: GroupedCalls<OrderAction, Result<Order>>,
}

impl Engine {
    /// Hands each part its own port and no other. The engine lives as long as its instance.
    pub fn start(ports: impl Platform + RedisDriver + MysqlDriver + HttpSender + Copy + 'static) -> &'static Self {
        let host = Host::start(ports);
        let (gates, ledger) = (Gates::new(host, ports), Ledger::new(host, ports));
        Box::leak(Box::new(Self {
            host,
            gates,
            ledger,
            sender: Box::new(ports),
            order_actions: GroupedCalls::default(),
        }))
    }
}
