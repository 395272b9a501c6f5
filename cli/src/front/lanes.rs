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
/// Each batch has a fixed cost, so a lane sends another beside the first only for a queue that is this long or this old.
const LONG_QUEUE: usize = 128;
const OLD_QUEUE: Duration = Duration::from_millis(50);
/// Half of a route's slots, so that one sale that is stuck leaves room for the others.
const MAX_UNDER_WAY: usize = 3;
/// For one route. Anyone can make up sales, so all further ones share a lane.
const MAX_LANES: usize = 64;

type Name = (usize, Method, String);

pub struct Lanes {
    by_name: RefCell<HashMap<Name, Lane>>,
    upstream: Upstream,
}

struct Lane {
    route: &'static Route,
    queue: VecDeque<Waiting>,
    senders: usize,
}

struct Waiting {
    request: Vec<u8>,
    since: Instant,
    client: oneshot::Sender<Outcome>,
}

impl Lane {
    fn has_work_for(&self, senders: usize) -> bool {
        let is_urgent = |first: &Waiting| self.queue.len() >= LONG_QUEUE || first.since.elapsed() >= OLD_QUEUE;
        senders <= MAX_UNDER_WAY
            && self.queue.front().is_some_and(|first| senders == 1 || !self.route.is_batched || is_urgent(first))
    }
}

impl Lanes {
    pub fn new(upstream: Upstream) -> Self {
        Self { by_name: RefCell::default(), upstream }
    }

    pub async fn send(&'static self, route: &'static Route, method: &Method, sale: &str, request: Vec<u8>) -> Outcome {
        let (mut name, (client, outcome)) = ((route.number, method.clone(), sale.to_owned()), oneshot::channel());
        {
            let mut by_name = self.by_name.borrow_mut();
            if !by_name.contains_key(&name) && by_name.keys().filter(|name| name.0 == route.number).count() >= MAX_LANES
            {
                name = (route.number, Method::default(), String::new());
            }
            let lane = by_name.entry(name.clone()).or_insert(Lane { route, queue: VecDeque::new(), senders: 0 });
            lane.queue.push_back(Waiting { request, since: Instant::now(), client });
            self.add_sender_if_due(&name, lane);
        }
        // It was sent, and no reply came.
        outcome.await.unwrap_or(Outcome::Failed(Code::OutcomeUnknown))
    }

    /// Sees to those who have waited long, and turns away those who have waited too long.
    pub async fn keep_watching(&'static self) {
        loop {
            sleep(OLD_QUEUE).await;
            for (name, lane) in self.by_name.borrow_mut().iter_mut() {
                lane.queue.retain(|waiting| !waiting.client.is_closed());
                while let Some(late) = lane.queue.pop_front_if(|first| first.since.elapsed() > PATIENCE) {
                    drop(late.client.send(Outcome::Failed(Code::Unavailable)));
                }
                self.add_sender_if_due(name, lane);
            }
        }
    }

    fn add_sender_if_due(&'static self, name: &Name, lane: &mut Lane) {
        if lane.has_work_for(lane.senders + 1) {
            lane.senders += 1;
            spawn_local(self.keep_sending(lane.route, name.clone()));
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
        let is_needed = lane.has_work_for(lane.senders);
        while is_needed
            && batch.clients.len() < most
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
