//! The load generator: plain HTTP/1.1 on kept connections, as lean as it can be since it shares the machine.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, stream::FuturesUnordered};
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{TlsConnector, rustls::ClientConfig};
use url::Url;

trait Socket: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Socket for T {}

#[derive(Clone)]
pub struct Target(pub Url);

pub struct Connection<'a> {
    target: &'a Target,
    socket: Option<Box<dyn Socket>>,
    buffer: Vec<u8>,
    body_start: usize,
}

#[derive(Clone, Copy)]
pub struct Load {
    pub connections: usize,
    pub visits: usize,
    /// No visit starts after this.
    pub time_limit: Duration,
    /// Visits a second. Latency then counts from when each was due, so that a stall hides nothing.
    pub pace: Option<f64>,
}

pub struct Measured {
    pub started: Instant,
    pub seconds: f64,
    pub last_success_seconds: f64,
    /// 0 stands for a connection that broke.
    pub statuses: BTreeMap<u16, usize>,
    pub latencies: Latencies,
}

#[derive(Default)]
pub struct Latencies(pub Vec<f64>);

impl Target {
    pub fn local(port: u16) -> Self {
        Self(Url::parse(&format!("http://127.0.0.1:{port}")).expect("this is a URL"))
    }

    /// `headers` are whole lines.
    pub fn request(&self, method: &str, path: &str, headers: &str, body: &str) -> Vec<u8> {
        let (host, length) = (self.0.authority(), body.len());
        format!("{method} {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {length}\r\n{headers}\r\n{body}").into()
    }

    pub fn connection(&self) -> Connection<'_> {
        Connection { target: self, socket: None, buffer: Vec::new(), body_start: 0 }
    }

    async fn connect(&self) -> Result<Box<dyn Socket>> {
        static TLS: LazyLock<Result<TlsConnector, tokio_rustls::rustls::Error>> =
            LazyLock::new(|| Ok(Arc::new(ClientConfig::with_platform_verifier()?).into()));
        let host = self.0.host_str().context("the URL has no host")?.trim_matches(['[', ']']);
        let socket = TcpStream::connect((host, self.0.port_or_known_default().context("the URL has no port")?)).await?;
        socket.set_nodelay(true)?;
        Ok(match self.0.scheme() {
            "https" => {
                Box::new(TLS.as_ref().map_err(Clone::clone)?.connect(host.to_owned().try_into()?, socket).await?)
            }
            _ => Box::new(socket),
        })
    }
}

pub fn bearer(credential: &str) -> String {
    format!("Authorization: Bearer {credential}\r\n")
}

impl Connection<'_> {
    /// Gives the status, or 0 if the connection broke.
    pub async fn send(&mut self, request: &[u8]) -> u16 {
        self.try_send(request).await.unwrap_or(0)
    }

    /// Of the last reply. A chunked one keeps its framing.
    pub fn body(&self) -> &[u8] {
        self.buffer.get(self.body_start..).unwrap_or_default()
    }

    /// The first field of the last reply, found without parsing the rest.
    pub fn first_text(&self) -> Option<&str> {
        str::from_utf8(self.body()).ok()?.split('"').nth(3)
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(self.body()).unwrap_or_default()
    }

    pub async fn try_send(&mut self, request: &[u8]) -> Result<u16> {
        let mut socket = match self.socket.take() {
            Some(kept) => kept,
            None => self.target.connect().await?,
        };
        socket.write_all(request).await?;
        socket.flush().await?;
        self.buffer.clear();
        loop {
            self.buffer.reserve(2048);
            ensure!(socket.read_buf(&mut self.buffer).await? > 0, "the server closed the connection");
            let mut headers = [httparse::EMPTY_HEADER; 32];
            let mut head = httparse::Response::new(&mut headers);
            let httparse::Status::Complete(body_start) = head.parse(&self.buffer)? else { continue };
            let header = |name: &str| head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            let is_whole = match (header("content-length"), header("transfer-encoding")) {
                (Some(length), _) => self.buffer.len() - body_start >= str::from_utf8(length.value)?.parse()?,
                (None, Some(_)) => self.buffer.ends_with(b"\r\n0\r\n\r\n"),
                (None, None) => bail!("a reply has no length"),
            };
            if is_whole {
                self.body_start = body_start;
                self.socket = header("connection").is_none_or(|wish| wish.value != b"close").then_some(socket);
                return head.code.context("a reply has no status");
            }
        }
    }
}

impl Load {
    /// As fast as 128 connections can go.
    pub fn of(visits: usize) -> Self {
        Self { connections: 128, visits, time_limit: Duration::from_secs(600), pace: None }
    }

    pub fn over(self, connections: usize) -> Self {
        Self { connections, ..self }
    }

    pub fn within(self, seconds: u64) -> Self {
        Self { time_limit: Duration::from_secs(seconds), ..self }
    }

    /// Goes round `requests` if there are more visits.
    pub async fn send(self, target: &Target, requests: &[Vec<u8>]) -> Measured {
        self.run(target, async |connection, turn| connection.send(&requests[turn % requests.len()]).await).await
    }

    /// `visit` gives the status that it ended with.
    pub async fn run(self, target: &Target, visit: impl AsyncFn(&mut Connection<'_>, usize) -> u16) -> Measured {
        let (started, next, outcomes) = (Instant::now(), Cell::new(0), RefCell::new(Vec::new()));
        let last_success = Cell::new(started);
        let keep_visiting = async |mut connection| {
            while next.get() < self.visits && started.elapsed() < self.time_limit {
                let turn = next.replace(next.get() + 1);
                let mut began = Instant::now();
                if let Some(due) = self.pace.map(|pace| started + Duration::from_secs_f64(turn as f64 / pace)) {
                    tokio::time::sleep_until(due.into()).await;
                    // The timer's own lateness is not the server's.
                    began = if due > began { Instant::now() } else { due };
                }
                let status = visit(&mut connection, turn).await;
                let ended = Instant::now();
                outcomes.borrow_mut().push((status, (ended - began).as_secs_f64() * 1000.0));
                if (200..300).contains(&status) {
                    last_success.set(ended);
                }
            }
        };
        let visitors: FuturesUnordered<_> = (0..self.connections).map(|_| keep_visiting(target.connection())).collect();
        tokio::task::unconstrained(visitors.count()).await;

        let (seconds, outcomes, mut statuses) = (started.elapsed().as_secs_f64(), outcomes.take(), BTreeMap::new());
        outcomes.iter().for_each(|(status, _)| *statuses.entry(*status).or_default() += 1);
        Measured {
            started,
            seconds,
            last_success_seconds: (last_success.get() - started).as_secs_f64(),
            statuses,
            latencies: Latencies(outcomes.into_iter().map(|(_, ms)| ms).collect()),
        }
    }
}

impl Measured {
    pub fn count(&self, statuses: impl std::ops::RangeBounds<u16>) -> usize {
        self.statuses.range(statuses).map(|(_, count)| count).sum()
    }

    pub fn per_second(&self) -> f64 {
        self.count(..) as f64 / self.seconds
    }

    pub fn all_ok(self) -> Result<Self> {
        ensure!(self.count(200..300) == self.count(..), "some requests failed: {:?}", self.statuses);
        Ok(self)
    }
}

impl Latencies {
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut all = self.0.clone();
        let rank = all.len() * percent / 100;
        if all.is_empty() { f64::NAN } else { *all.select_nth_unstable_by(rank, f64::total_cmp).1 }
    }

    /// `p50 / p99`, in milliseconds.
    pub fn summary(&self) -> String {
        if self.0.is_empty() { "-".into() } else { format!("{:.1} / {:.1}", self.percentile(50), self.percentile(99)) }
    }
}
