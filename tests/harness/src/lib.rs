//! Starts the stack and talks to it, for `./dev`, the scenarios and the benchmark.

pub mod api;
pub mod app;
pub mod mysql;
pub mod nginx;
pub mod proxy;
pub mod receiver;
pub mod redis_group;
pub mod redis_server;
pub mod sale;
pub mod stack;
pub mod victims;

use std::{
    net::Ipv4Addr,
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use tokio::net::TcpSocket;
pub use tools::{
    process::{
        self,
        waiting::{eventually, sleep_ms, wait_for},
    },
    programs, root, runtime, scratch,
};

/// Below the range that the system gives to clients, so that nothing takes a port while its server restarts.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(rand::random_range(0..20_000)));
    let candidates = std::iter::repeat_with(|| 10_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16);
    // The probe must not listen: a child that another thread is starting would hold the port for a moment.
    let probe = |port: u16| {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())
    };
    candidates.take(20_000).find(|port| probe(*port).is_ok()).expect("some port is free")
}

pub fn random_secret() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
