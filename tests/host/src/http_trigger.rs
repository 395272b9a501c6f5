//! Routes HTTP requests to instances, which are reused within Spin's bounds.

use std::{
    collections::HashMap,
    convert::Infallible,
    future,
    net::SocketAddr,
    num::ParseIntError,
    ops::Range,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use anyhow::Result;
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpListener,
    sync::{Semaphore, SemaphorePermit},
    time::{Sleep, sleep},
};
use wasmtime::{Store, StoreContextMut, component::GuestTaskId};
use wasmtime_wasi_http::{
    handler::{
        HandlerState, Instance, Proxy, ProxyHandler, Response, ShouldAccept, ViewFn, WorkerExpiration, WorkerState,
        WorkerStatus,
    },
    p2,
    p3::{
        WasiHttpView,
        bindings::{Service, http::types::ErrorCode},
    },
};

use crate::{component::Loaded, instance::InstanceState, manifest::HttpTrigger};

/// Spin has no backpressure: a request that finds its pool of instances used up gets 500.
static INSTANCE_POOL: Semaphore = Semaphore::const_new(1000);

#[derive(Clone, clap::Args)]
pub struct Reuse {
    #[arg(long, default_value = "128", value_parser = number_or_range)]
    max_instance_reuse_count: Range<usize>,
    #[arg(long, default_value_t = 16)]
    max_instance_concurrent_reuse_count: usize,
    #[arg(long, default_value = "1s", value_parser = |text: &str| text.trim_end_matches('s').parse().map(Duration::from_secs))]
    idle_instance_timeout: Duration,
}

fn number_or_range(text: &str) -> Result<Range<usize>, ParseIntError> {
    match text.split_once("..") {
        Some((start, end)) => Ok(start.parse()?..end.parse()?),
        None => text.parse().map(|number| number..number + 1),
    }
}

pub type Router = matchit::Router<ProxyHandler<Handler>>;

pub fn router(routes: Vec<(&HttpTrigger, Arc<Loaded>)>, reuse: &Reuse) -> Result<Router> {
    let mut router = Router::new();
    let mut handlers = HashMap::new();
    for (trigger, component) in routes {
        let handler = handlers
            .entry(&trigger.component)
            .or_insert_with(|| ProxyHandler::new(Handler { component, reuse: reuse.clone() }));
        let segments = trigger.route.split('/').map(|segment| match segment.strip_prefix(':') {
            Some(name) => format!("{{{name}}}"),
            None => segment.to_owned(),
        });
        let route = segments.collect::<Vec<_>>().join("/");
        let patterns = match route.strip_suffix("/...") {
            Some(prefix) => vec![prefix.to_owned(), format!("{prefix}/"), format!("{prefix}/{{*rest}}")],
            None => vec![route],
        };
        for pattern in patterns.into_iter().filter(|pattern| !pattern.is_empty()) {
            router.insert(pattern, handler.clone())?;
        }
    }
    Ok(router)
}

pub async fn serve(address: SocketAddr, router: Router) -> Result<()> {
    let listener = TcpListener::bind(address).await?;
    // `stampede serve` waits for these words of Spin's.
    println!("Serving http://{}", listener.local_addr()?);
    let router = Arc::new(router);
    loop {
        // TCP_NODELAY stays off, as in Spin: a reply sent in two writes waits for an ACK.
        let (stream, client) = listener.accept().await?;
        let router = router.clone();
        let service = service_fn(move |request| respond(router.clone(), client, request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn respond(
    router: Arc<Router>,
    client: SocketAddr,
    mut request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let Ok(handler) = router.at(request.uri().path()).map(|found| found.value.clone()) else {
        return Ok(bare(StatusCode::NOT_FOUND));
    };
    // Appended, so a value that the client sent under this name comes first.
    let client = client.to_string().parse().expect("an address is a valid header value");
    request.headers_mut().append("spin-client-addr", client);
    let request =
        request.map(|body| body.map_err(|error| ErrorCode::from_hyper_request_error(error).into()).boxed_unsync());
    Ok(handler.handle((), request).await.unwrap_or_else(|error| {
        eprintln!("request failed: {error:?}");
        bare(StatusCode::INTERNAL_SERVER_ERROR)
    }))
}

fn bare(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub struct Handler {
    component: Arc<Loaded>,
    reuse: Reuse,
}

impl HandlerState for Handler {
    type StoreData = InstanceState;
    type WorkerExpiration = IdleTimer;
    type WorkerState = Worker;

    async fn instantiate(&self) -> wasmtime::Result<Instance<InstanceState, IdleTimer, Worker>> {
        let mut state = Worker {
            max_served: rand::random_range(self.reuse.max_instance_reuse_count.clone()),
            max_in_flight: self.reuse.max_instance_concurrent_reuse_count,
            _place_in_pool: INSTANCE_POOL.try_acquire()?,
        };
        let mut store = self.component.new_store();
        let instance = self.component.pre.instantiate_async(&mut store).await?;
        let (proxy, view) = match Service::new(&mut store, &instance) {
            Ok(service) => (Proxy::P3(service), ViewFn::P3(WasiHttpView::http)),
            Err(_) => {
                // Spin never reuses a WASIp2 instance.
                (state.max_served, state.max_in_flight) = (1, 1);
                (Proxy::P2(p2::bindings::Proxy::new(&mut store, &instance)?), ViewFn::P2(p2::WasiHttpView::http))
            }
        };
        let expiration = IdleTimer(Box::pin(sleep(Duration::ZERO)), self.reuse.idle_instance_timeout);
        Ok(Instance { store, proxy, view, expiration, state })
    }
}

pub struct IdleTimer(Pin<Box<Sleep>>, Duration);

impl WorkerExpiration for IdleTimer {
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>, status: WorkerStatus, since: Instant) -> Poll<()> {
        if status != WorkerStatus::Idle {
            return Poll::Pending;
        }
        let ends = since + self.1;
        self.0.as_mut().reset(ends.into());
        self.0.as_mut().poll(context)
    }
}

pub struct Worker {
    max_served: usize,
    max_in_flight: usize,
    _place_in_pool: SemaphorePermit<'static>,
}

impl WorkerState for Worker {
    type StoreData = InstanceState;
    type RequestId = ();

    fn should_accept_request(&self, in_flight: usize, served: usize) -> ShouldAccept {
        match (served < self.max_served, in_flight < self.max_in_flight) {
            (false, _) => ShouldAccept::Never,
            (true, false) => ShouldAccept::No,
            (true, true) => ShouldAccept::Yes,
        }
    }

    fn on_request_start(
        &self,
        _: StoreContextMut<'_, InstanceState>,
        (): (),
        _: GuestTaskId,
    ) -> Pin<Box<dyn Future<Output = ()> + Send + Sync>> {
        Box::pin(future::pending())
    }

    fn drop(&self, _: Store<InstanceState>, outcome: wasmtime::Result<()>) {
        if let Err(error) = outcome {
            eprintln!("worker failed: {error:?}");
        }
    }
}
