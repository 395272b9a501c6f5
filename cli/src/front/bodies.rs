//! Reads requests' bodies, within bounds on their size, their time and their sum.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use domain::problem::{Code, Result};
use http::request::Parts;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::time::{sleep, timeout};

const DEADLINE: Duration = Duration::from_secs(60);
/// While the bodies in memory add up to more than this, no large one is read on, and any that is old is refused.
const BUDGET_BYTES: usize = 48 << 20;
const LARGE_BYTES: usize = 16 << 10;
const OLD: Duration = Duration::from_secs(3);
const LOOK_UP: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Bodies {
    held_bytes: Cell<usize>,
}

/// It counts against the budget until it is dropped.
pub struct Body<'a> {
    bytes: Vec<u8>,
    is_whole: bool,
    charged_bytes: usize,
    bodies: &'a Bodies,
}

impl Bodies {
    /// Stops at the first byte past `max_bytes`.
    pub async fn read(&self, mut incoming: Incoming, max_bytes: usize) -> Result<Body<'_>> {
        let is_whole = incoming.size_hint().lower() <= max_bytes as u64;
        let mut body = Body { bytes: Vec::new(), is_whole, charged_bytes: 0, bodies: self };
        let mut started = None;
        while body.is_whole && !incoming.is_end_stream() {
            let (age, is_short) =
                (started.get_or_insert_with(Instant::now).elapsed(), self.held_bytes.get() > BUDGET_BYTES);
            let must_wait = is_short && body.bytes.len() > LARGE_BYTES;
            if age > DEADLINE {
                return Err(Code::Malformed.because("The body took more than 60 s to arrive."));
            } else if is_short && age > OLD {
                return Err(Code::Unavailable.because("Too many large requests are under way. Try again."));
            } else if must_wait {
                sleep(LOOK_UP).await;
                continue;
            }
            match timeout(LOOK_UP, incoming.frame()).await {
                Ok(Some(Ok(frame))) => body.append(frame.data_ref().map_or(&[], |data| data), max_bytes),
                Ok(Some(Err(_))) => return Err(Code::Malformed.because("The body was cut short.")),
                Ok(None) => break,
                Err(_) => {}
            }
        }
        Ok(body)
    }
}

impl Body<'_> {
    fn append(&mut self, data: &[u8], max_bytes: usize) {
        let data = &data[..data.len().min(max_bytes + 1 - self.bytes.len())];
        self.bytes.extend(data);
        self.is_whole = self.bytes.len() <= max_bytes;
        self.charged_bytes += data.len();
        self.bodies.held_bytes.update(|held| held + data.len());
    }

    /// The whole request, as a batch holds it.
    pub fn take_with_head(&mut self, head: &Parts, peer: &str) -> Vec<u8> {
        let (bytes, mut request) = (std::mem::take(&mut self.bytes), Vec::with_capacity(512 + self.charged_bytes));
        let headers =
            head.headers.iter().map(|(name, value)| (name.as_str(), batch::Bytes::new(value.as_bytes()))).collect();
        let (method, target) = (head.method.as_str(), target(head));
        let (body, is_whole) = (batch::Bytes::new(&bytes), self.is_whole);
        batch::write(&batch::Request { method, target, peer, headers, body, is_whole }, &mut request);
        request
    }
}

impl Drop for Body<'_> {
    fn drop(&mut self) {
        self.bodies.held_bytes.update(|held| held - self.charged_bytes);
    }
}

pub fn target(head: &Parts) -> &str {
    head.uri.path_and_query().map_or("", |target| target.as_str())
}
