//! Repeats replies that are marked `public`, for a moment, and only to a crowd. So a lone client always reads afresh.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    time::{Duration, Instant},
};

use bytes::Bytes;
use host::list_items;
use http::{
    HeaderValue, Method, StatusCode,
    header::{CACHE_CONTROL, VARY},
    request::Parts,
};

use super::{
    bodies::target,
    replies::{self, Response},
};

const LIFE: Duration = Duration::from_millis(100);
const MAX_REPLIES: usize = 256;

#[derive(Default)]
pub struct Repeats {
    by_target: RefCell<HashMap<String, Vec<Kept>>>,
    count: Cell<usize>,
    /// Of the first that was kept. All end with it.
    ends: Cell<Option<Instant>>,
}

struct Kept {
    method: Method,
    /// What its request had in each header that the reply varies by.
    variant: Vec<(String, Vec<HeaderValue>)>,
    reply: http::Response<Bytes>,
}

impl Repeats {
    pub fn find(&self, request: &Parts) -> Option<Response> {
        self.forget_if_old()?;
        let by_target = self.by_target.borrow();
        let kept = by_target.get(target(request))?.iter().find(|kept| kept.serves(request))?;
        Some(replies::whole(kept.reply.clone()))
    }

    pub fn offer(&self, request: &Parts, reply: &http::Response<Bytes>) {
        let is_public = reply.headers().get(CACHE_CONTROL).is_some_and(|value| value.as_bytes().starts_with(b"public"));
        // A 304 answers one client's condition.
        if !is_public
            || reply.status() == StatusCode::NOT_MODIFIED
            || self.find(request).is_some()
            || self.count.get() >= MAX_REPLIES
        {
            return;
        }
        let names = reply.headers().get_all(VARY).iter().filter_map(|names| names.to_str().ok()).flat_map(list_items);
        let variant =
            names.map(|name| (name.into(), request.headers.get_all(name).iter().cloned().collect())).collect();
        let kept = Kept { method: request.method.clone(), variant, reply: reply.clone() };
        self.by_target.borrow_mut().entry(target(request).into()).or_default().push(kept);
        self.count.update(|count| count + 1);
        self.ends.update(|ends| ends.or(Some(Instant::now() + LIFE)));
    }

    /// Gives `None` if nothing is kept.
    fn forget_if_old(&self) -> Option<()> {
        if Instant::now() < self.ends.get()? {
            return Some(());
        }
        self.by_target.borrow_mut().clear();
        self.count.take();
        self.ends.take();
        None
    }
}

impl Kept {
    fn serves(&self, request: &Parts) -> bool {
        self.method == request.method
            && self.variant.iter().all(|(name, values)| request.headers.get_all(name).iter().eq(values))
    }
}
