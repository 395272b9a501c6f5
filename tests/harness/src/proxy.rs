//! A TCP proxy on loopback, which makes the faults that a network does.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use anyhow::Result;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{oneshot, watch},
    task::{AbortHandle, JoinSet},
};

use crate::free_port;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Pass,
    /// Closes every connection, old and new.
    Cut,
    /// Keeps connections open and passes nothing.
    Hang,
}

/// What happens to the request that springs a trap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Snare {
    /// It never reaches the server.
    LoseRequest,
    /// The server carries it out, and the connection closes in place of the reply.
    LoseReply,
    /// It goes on once the test drops the `Sprung`.
    Delay,
}

/// While the test keeps this, the connection that sprang the trap stands still.
pub struct Sprung(#[expect(dead_code, reason = "dropping it is the signal")] oneshot::Sender<()>);

type Pattern = Box<dyn FnMut(&[u8]) -> bool + Send>;

struct Trap {
    pattern: Pattern,
    snare: Snare,
    sprung: oneshot::Sender<Sprung>,
}

#[derive(Default)]
struct Shared {
    trap: Mutex<Option<Trap>>,
    bytes_sent: AtomicUsize,
}

pub struct Proxy {
    pub port: u16,
    mode: watch::Sender<Mode>,
    target: watch::Sender<u16>,
    shared: Arc<Shared>,
    task: AbortHandle,
}

impl Proxy {
    pub async fn start(target: u16) -> Result<Self> {
        let (port, shared) = (free_port(), Arc::<Shared>::default());
        let (mode, target) = (watch::Sender::new(Mode::Pass), watch::Sender::new(target));
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        let (modes, targets, for_task) = (mode.subscribe(), target.subscribe(), shared.clone());
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(serve(client, modes.clone(), targets.clone(), for_task.clone()));
            }
        });
        Ok(Self { port, mode, target, shared, task: task.abort_handle() })
    }

    pub fn set(&self, mode: Mode) {
        self.mode.send_replace(mode);
    }

    /// Closes every connection, and sends new ones to another server.
    pub fn redirect(&self, port: u16) {
        self.target.send_replace(port);
    }

    /// As a name or a floating address does: open connections stay with the old server.
    pub fn lead_new_connections_to(&self, port: u16) {
        self.target.send_if_modified(|target| {
            *target = port;
            false
        });
    }

    /// Towards the server.
    pub fn bytes_sent(&self) -> usize {
        self.shared.bytes_sent.load(Ordering::Relaxed)
    }

    /// Catches the first request that `pattern` accepts.
    pub fn trap(&self, snare: Snare, pattern: impl FnMut(&[u8]) -> bool + Send + 'static) -> oneshot::Receiver<Sprung> {
        let (sprung, receiver) = oneshot::channel();
        *self.shared.trap.lock().unwrap() = Some(Trap { pattern: Box::new(pattern), snare, sprung });
        receiver
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub fn holding(text: &str) -> impl Fn(&[u8]) -> bool + Clone + use<> {
    let text = text.to_owned();
    move |bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

async fn serve(
    client: TcpStream,
    mut mode: watch::Receiver<Mode>,
    mut target: watch::Receiver<u16>,
    shared: Arc<Shared>,
) {
    let (port, for_relay) = (*target.borrow_and_update(), mode.clone());
    tokio::select! {
        biased;
        _ = mode.wait_for(|mode| *mode == Mode::Cut) => {}
        _ = target.changed() => {}
        _ = relay(client, port, for_relay, &shared) => {}
    }
}

async fn relay(mut client: TcpStream, port: u16, mut mode: watch::Receiver<Mode>, shared: &Shared) -> Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut request, mut reply) = (vec![0; 65_536], vec![0; 65_536]);
    loop {
        let (is_request, length) = tokio::select! {
            length = client.read(&mut request) => (true, length?),
            length = server.read(&mut reply) => (false, length?),
        };
        mode.wait_for(|mode| *mode != Mode::Hang).await?;
        if length == 0 {
            return Ok(());
        }
        if !is_request {
            client.write_all(&reply[..length]).await?;
            continue;
        }
        let request = &request[..length];
        shared.bytes_sent.fetch_add(length, Ordering::Relaxed);
        let trap = shared.trap.lock().unwrap().take_if(|trap| (trap.pattern)(request));
        if let Some(Trap { snare, sprung, .. }) = trap {
            if snare == Snare::LoseReply {
                server.write_all(request).await?;
                server.readable().await?;
            }
            let (hold, released) = oneshot::channel();
            drop(sprung.send(Sprung(hold)));
            let _ = released.await;
            if snare != Snare::Delay {
                return Ok(());
            }
        }
        server.write_all(request).await?;
    }
}
