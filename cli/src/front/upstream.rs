//! Sends a batch to Spin, and deals out its replies.

use std::{
    cell::RefCell,
    io,
    net::SocketAddr,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use bytes::{Buf, Bytes, BytesMut};
use domain::problem::Code;
use http::{
    HeaderValue, Request, Response,
    header::{CONTENT_TYPE, HOST},
};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::{Body, Incoming},
    client::conn::http1::{SendRequest, handshake},
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, ReadBuf},
    net::{TcpStream, tcp::OwnedReadHalf},
    sync::{oneshot, watch},
    task::spawn_local,
    time::{Instant, timeout_at},
};

use super::{replies::Outcome, routes::Route};

/// Beyond the components' own deadlines on their stores.
const BATCH_DEADLINE: Duration = Duration::from_secs(14);
/// An audit or a rebuild of a large sale takes minutes.
const LONE_DEADLINE: Duration = Duration::from_secs(900);

type Connection = SendRequest<Full<Bytes>>;

#[derive(Default)]
pub struct Batch {
    pub requests: Vec<u8>,
    /// Each is taken when its reply comes. One that is dropped learns that its outcome is unknown.
    pub clients: Vec<Option<oneshot::Sender<Outcome>>>,
}

pub struct Upstream {
    address: watch::Receiver<Option<SocketAddr>>,
    key: HeaderValue,
    idle: RefCell<Vec<Connection>>,
}

impl Upstream {
    pub fn new(address: watch::Receiver<Option<SocketAddr>>, key: HeaderValue) -> Self {
        Self { address, key, idle: RefCell::default() }
    }

    /// Each reply goes to its client as soon as it comes.
    pub async fn exchange(&self, route: &Route, batch: Batch, has_queue: impl Fn() -> bool) {
        let Batch { requests, mut clients } = batch;
        let deadline = Instant::now() + if route.is_batched { BATCH_DEADLINE } else { LONE_DEADLINE };
        let request = Request::post(&route.batch_path).header(HOST, "localhost").header(batch::KEY_HEADER, &self.key);
        let request = request.body(Full::from(requests)).expect("the parts are valid");
        let (answer, connection) = match timeout_at(deadline, self.send(request)).await {
            Ok(Ok(answered)) => answered,
            Ok(Err(Code::Unavailable)) => {
                let unsent = |client: oneshot::Sender<_>| drop(client.send(Outcome::Failed(Code::Unavailable)));
                return clients.into_iter().flatten().for_each(unsent);
            }
            _ => return,
        };
        if answer.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == batch::CONTENT_TYPE) {
            let is_crowded = clients.len() > 1 || has_queue();
            if let Ok(Ok(())) = timeout_at(deadline, deal_out(answer.into_body(), &mut clients, is_crowded)).await {
                self.idle.borrow_mut().push(connection);
            }
        } else if let ([Some(_)], true) = (&clients[..], answer.status().is_success()) {
            drop(clients.pop().flatten().map(|client| client.send(Outcome::Streamed(answer.into()))));
        }
    }

    /// The error is `Unavailable` if nothing was sent.
    async fn send(&self, mut request: Request<Full<Bytes>>) -> Result<(Response<Incoming>, Connection), Code> {
        loop {
            let kept = self.idle.borrow_mut().pop();
            let (is_new, mut connection) = match kept {
                Some(kept) => (false, kept),
                None => (true, self.connect().await.map_err(|_| Code::Unavailable)?),
            };
            if connection.ready().await.is_ok() {
                match connection.try_send_request(request).await {
                    Ok(answer) => return Ok((answer, connection)),
                    Err(mut failure) => request = failure.take_message().ok_or(Code::OutcomeUnknown)?,
                }
            }
            if is_new {
                return Err(Code::Unavailable);
            }
        }
    }

    async fn connect(&self) -> Result<Connection> {
        let address = self.address.borrow().context("Spin is down")?;
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (reading, writing) = stream.into_split();
        let (connection, driver) = handshake(TokioIo::new(tokio::io::join(Acknowledging(reading), writing))).await?;
        spawn_local(driver);
        Ok(connection)
    }
}

async fn deal_out(
    mut answer: Incoming,
    clients: &mut [Option<oneshot::Sender<Outcome>>],
    is_crowded: bool,
) -> Result<()> {
    let mut unread = BytesMut::with_capacity(answer.size_hint().lower() as usize);
    while let Some(frame) = answer.frame().await {
        unread.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
        let mut rest = &unread[..];
        while let Some(batch::Reply { index, delay_ms, status, headers, body }) = batch::take(&mut rest)? {
            let reply = headers
                .into_iter()
                .fold(Response::builder().status(status), |reply, (name, value)| reply.header(name, value));
            let reply = reply.body(Bytes::copy_from_slice(body));
            let client = clients.get_mut(index).and_then(Option::take).context("a reply has no request")?;
            drop(reply.map(|reply| client.send(Outcome::Whole { reply, delay_ms, is_crowded })));
        }
        unread.advance(unread.len() - rest.len());
    }
    ensure!(unread.is_empty(), "the last reply was cut short");
    Ok(())
}

/// Spin does not set TCP_NODELAY, so it keeps a reply's body until its head is acknowledged. That would take 40 ms.
struct Acknowledging(OwnedReadHalf);

impl AsyncRead for Acknowledging {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0)
            .poll_read(context, buffer)
            .map(|read| read.and_then(|()| self.0.as_ref().set_quickack(true)))
    }
}
