//! The front takes the crowd's connections, and hands their requests to the components in batches.
//!
//! It holds no rule of the product: it moves bytes, repeats replies that are marked `public`, and sheds load. It runs on
//! one thread of its own.

mod bodies;
mod lanes;
mod listener;
mod repeats;
mod replies;
mod routes;
mod upstream;

use std::{net::SocketAddr, thread, time::Duration};

use anyhow::{Result, anyhow};
use http::Request;
use hyper::body::Incoming;
use tokio::{
    runtime::{Builder, LocalOptions},
    sync::{oneshot, watch},
    task::spawn_local,
};

pub use self::listener::Listener;
use self::{
    bodies::Bodies,
    lanes::Lanes,
    repeats::Repeats,
    replies::{Outcome, Response},
    routes::Routes,
    upstream::Upstream,
};
use crate::manifest::Manifest;

pub struct Front {
    stop: oneshot::Sender<()>,
    ended: oneshot::Receiver<Result<()>>,
}

struct Relay {
    routes: Routes,
    bodies: Bodies,
    repeats: Repeats,
    lanes: Lanes,
}

impl Front {
    pub fn start(
        listener: Listener,
        manifest: &Manifest,
        batch_key: &str,
        spin_address: watch::Receiver<Option<SocketAddr>>,
    ) -> Result<Self> {
        let (routes, batch_key) = (Routes::of(&manifest.trigger.http)?, batch_key.parse()?);
        let ((stop, stopped), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let serve = async move || {
            let lanes = Lanes::new(Upstream::new(spin_address, batch_key));
            let relay: &Relay =
                Box::leak(Box::new(Relay { routes, bodies: Bodies::default(), repeats: Repeats::default(), lanes }));
            spawn_local(relay.lanes.keep_watching());
            listener.serve(async |peer, request| relay.respond(peer, request).await, stopped).await
        };
        let run =
            move || Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?.block_on(serve());
        thread::Builder::new().name("front".into()).spawn(move || end.send(run()))?;
        Ok(Self { stop, ended })
    }

    pub async fn failure(&mut self) -> anyhow::Error {
        (&mut self.ended).await.ok().and_then(Result::err).unwrap_or_else(|| anyhow!("the front has failed"))
    }

    /// Takes no new request, and ends when those under way are answered.
    pub async fn stop(self) {
        drop(self.stop);
        drop(self.ended.await);
    }
}

impl Relay {
    async fn respond(&'static self, peer: &str, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let (route, sale) = self.routes.find(head.uri.path());
        let mut body = match self.bodies.read(body, route.max_body_bytes()).await {
            Ok(body) => body,
            Err(problem) => return replies::refusal(problem),
        };
        if let Some(repeated) = self.repeats.find(&head) {
            return repeated;
        }
        // The drain asks here whether payments can be taken, and stops the holds' clocks when no answer comes in time.
        if head.uri.path() == "/healthz" {
            self.routes.room_for_payments().await;
        }
        match self.lanes.send(route, &head.method, sale, body.take_with_head(&head, peer)).await {
            Outcome::Whole { reply, delay_ms, is_crowded } => {
                if is_crowded {
                    self.repeats.offer(&head, &reply);
                }
                if delay_ms > 0 {
                    tokio::time::sleep(Duration::from_millis(delay_ms)).await;
                }
                replies::whole(reply)
            }
            Outcome::Streamed(reply) => replies::streamed(*reply).await,
            Outcome::Failed(code) => replies::refusal(code.into()),
        }
    }
}
