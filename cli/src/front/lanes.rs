//! A lane holds the requests that wait for one route, method and sale. Whenever it may send, it sends all that it has.

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use domain::problem::Code;
use http::Method;
use tokio::{sync::oneshot, task::spawn_local, time::sleep};

use super::{
    replies::{Outcome, PATIENCE},
    routes::Route,
    upstream::{Batch, Upstream},
};

const MAX_BATCH_REQUESTS: usize = 512;
/// A batch takes no more requests once it is this large.
const FULL_BATCH_BYTES: usize = 512 << 10;
/// While one batch waits for a store, the component works on the other.
const BATCHES_UNDER_WAY: usize = 2;
const LONE_REQUESTS_UNDER_WAY: usize = 3;

type Name = (usize, Method, String);

pub struct Lanes {
    by_name: RefCell<HashMap<Name, Lane>>,
    upstream: Upstream,
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Waiting>,
    senders: usize,
}

struct Waiting {
    request: Vec<u8>,
    since: Instant,
    client: oneshot::Sender<Outcome>,
}

impl Lanes {
    pub fn new(upstream: Upstream) -> Self {
        Self { by_name: RefCell::default(), upstream }
    }

    pub async fn send(&'static self, route: &'static Route, method: &Method, sale: &str, request: Vec<u8>) -> Outcome {
        let (name, (client, outcome)) = ((route.number, method.clone(), sale.to_owned()), oneshot::channel());
        {
            let mut by_name = self.by_name.borrow_mut();
            let lane = by_name.entry(name.clone()).or_default();
            lane.queue.push_back(Waiting { request, since: Instant::now(), client });
            if lane.senders < if route.is_batched { BATCHES_UNDER_WAY } else { LONE_REQUESTS_UNDER_WAY } {
                lane.senders += 1;
                spawn_local(self.keep_sending(route, name));
            }
        }
        // It was sent, and no reply came.
        outcome.await.unwrap_or(Outcome::Failed(Code::OutcomeUnknown))
    }

    /// Turns away those who have waited too long.
    pub async fn keep_shedding(&self) {
        loop {
            sleep(Duration::from_millis(250)).await;
            for lane in self.by_name.borrow_mut().values_mut() {
                lane.queue.retain(|waiting| !waiting.client.is_closed());
                while let Some(late) = lane.queue.pop_front_if(|first| first.since.elapsed() > PATIENCE) {
                    drop(late.client.send(Outcome::Failed(Code::Unavailable)));
                }
            }
        }
    }

    async fn keep_sending(&'static self, route: &'static Route, name: Name) {
        loop {
            let _slot = route.slots.acquire().await;
            let Some(batch) = self.take_batch(route, &name) else { return };
            let has_queue = || self.by_name.borrow().get(&name).is_some_and(|lane| !lane.queue.is_empty());
            self.upstream.exchange(route, batch, has_queue).await;
        }
    }

    /// `None` ends the sender.
    fn take_batch(&self, route: &Route, name: &Name) -> Option<Batch> {
        let (mut by_name, mut batch) = (self.by_name.borrow_mut(), Batch::default());
        let (lane, most) = (by_name.get_mut(name)?, if route.is_batched { MAX_BATCH_REQUESTS } else { 1 });
        while batch.clients.len() < most
            && batch.requests.len() < FULL_BATCH_BYTES
            && let Some(Waiting { request, client, .. }) = lane.queue.pop_front()
        {
            // Nothing is done for a client that has hung up.
            if !client.is_closed() {
                batch.requests.extend(request);
                batch.clients.push(Some(client));
            }
        }
        if !batch.clients.is_empty() {
            return Some(batch);
        }
        lane.senders -= 1;
        if lane.senders == 0 {
            by_name.remove(name);
        }
        None
    }
}
