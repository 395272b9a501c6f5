//! Takes connections, up to a bound, and speaks HTTP/1.1 on them.

use std::{cell::Cell, convert::Infallible, net::SocketAddr, rc::Rc, time::Duration};

use anyhow::{Context, Result};
use domain::problem::Code;
use http::{HeaderValue, Request, header::CONNECTION};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use nix::sys::socket::{setsockopt, sockopt::TcpUserTimeout};
use tokio::{
    net::{TcpListener, TcpSocket},
    task::spawn_local,
    time::{sleep, timeout},
};

use super::replies::{self, Response};

const BACKLOG: u32 = 16_384;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// For a request's head, and so for a connection that is idle.
const HEAD_DEADLINE: Duration = Duration::from_secs(30);
const SHED_HEAD_DEADLINE: Duration = Duration::from_secs(2);
/// For a client that takes no byte of its reply.
const WRITE_DEADLINE_MS: u32 = 60_000;
const STOP_DEADLINE: Duration = Duration::from_secs(20);
/// For the connections to Spin, and those that are being refused.
const SPARE_FILES: usize = 512;

pub struct Listener {
    socket: std::net::TcpListener,
    max_connections: usize,
}

impl Listener {
    /// Clients wait in the system's queue until `serve`.
    pub fn bind(address: SocketAddr, max_connections: usize) -> Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // Each connection inherits the last two.
        socket.set_reuseaddr(true)?;
        socket.set_nodelay(true)?;
        setsockopt(&socket, TcpUserTimeout, &WRITE_DEADLINE_MS)?;
        let socket = socket.bind(address).and_then(|()| socket.listen(BACKLOG)?.into_std());
        let socket = socket.with_context(|| format!("cannot listen at {address}. Choose another with --listen"))?;
        let room = (process::allow_many_files()? as usize).saturating_sub(SPARE_FILES);
        if room < max_connections {
            eprintln!("warning: the limit on open files leaves room for {room} connections. Raise it with ulimit -n");
        }
        Ok(Self { socket, max_connections: max_connections.min(room) })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.socket.local_addr()?)
    }

    /// `respond` gets the client's address. After `stop`, the requests under way are still answered.
    pub(super) async fn serve(
        self,
        respond: impl AsyncFn(&str, Request<Incoming>) -> Response + Copy + 'static,
        stop: impl Future,
    ) -> Result<()> {
        let (listener, max_connections) = (TcpListener::from_std(self.socket)?, self.max_connections);
        let (connections, open) = (GracefulShutdown::new(), &*Box::leak(Box::new(Cell::new(0))));
        let (mut serving, mut shedding) = (http1::Builder::new(), http1::Builder::new());
        // One write of a copied reply costs less than a vectored one.
        serving.timer(TokioTimer::new()).header_read_timeout(HEAD_DEADLINE).max_buf_size(MAX_HEAD_BYTES).writev(false);
        shedding
            .timer(TokioTimer::new())
            .header_read_timeout(SHED_HEAD_DEADLINE)
            .max_buf_size(MAX_HEAD_BYTES)
            .keep_alive(false);
        let accept = async {
            loop {
                let Ok((stream, peer)) = listener.accept().await else {
                    // There may be no file to spare.
                    sleep(Duration::from_millis(10)).await;
                    continue;
                };
                if open.get() >= max_connections {
                    spawn_local(shedding.serve_connection(TokioIo::new(stream), service_fn(shed)));
                    continue;
                }
                let peer: Rc<str> = peer.to_string().into();
                let service = service_fn(move |request| {
                    let peer = peer.clone();
                    async move {
                        let mut reply = respond(&peer, request).await;
                        // So that the places change hands.
                        if open.get() >= max_connections {
                            reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                        }
                        Ok::<_, Infallible>(reply)
                    }
                });
                let connection = connections.watch(serving.serve_connection(TokioIo::new(stream), service));
                open.update(|open| open + 1);
                spawn_local(async move {
                    drop(connection.await);
                    open.update(|open| open - 1);
                });
            }
        };
        tokio::select! {
            () = accept => {}
            _ = stop => drop(listener),
        }
        timeout(STOP_DEADLINE, connections.shutdown()).await.context("some requests were not answered in time")
    }
}

async fn shed(_: Request<Incoming>) -> Result<Response, Infallible> {
    Ok(replies::refusal(
        Code::Unavailable.because("The service is very busy, and this request did not reach it. Try again."),
    ))
}
