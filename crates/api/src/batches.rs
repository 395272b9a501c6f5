//! The batch route. All of a batch's requests run in one task, so they share their calls to the stores.

use std::{cell::Cell, rc::Rc, task::Poll};

use anyhow::ensure;
use async_trait::async_trait;
use domain::problem::{Code, Result};
use futures::{
    StreamExt,
    stream::{self, FuturesUnordered},
};

use crate::{
    address::SPIN_PEER_HEADER,
    reply::{Body, Reply},
    request::{Incoming, are_equal},
    router::Router,
};

/// Well over the largest that the front sends.
const MAX_BATCH_BYTES: usize = 8 << 20;

struct Member {
    method: String,
    target: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Cell<Vec<u8>>,
    is_whole: bool,
}

impl From<batch::Request<'_>> for Member {
    fn from(batch::Request { method, target, peer, headers, body, is_whole }: batch::Request) -> Self {
        // As in Spin, the true address follows any that the client has sent.
        let headers = headers.into_iter().chain([(SPIN_PEER_HEADER, batch::Bytes::new(peer.as_bytes()))]);
        let headers = headers.map(|(name, value)| (name.into(), value.to_vec())).collect();
        Self { method: method.into(), target: target.into(), headers, body: body.to_vec().into(), is_whole }
    }
}

#[async_trait(?Send)]
impl Incoming for Member {
    fn header(&self, name: &str) -> Vec<Vec<u8>> {
        self.headers.iter().filter(|header| header.0 == name).map(|header| header.1.clone()).collect()
    }

    async fn body(&self, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
        let body = self.body.take();
        ensure!(self.is_whole || body.len() > max_bytes, "the front has cut the body");
        Ok(body)
    }
}

pub async fn respond(router: &'static Router, incoming: &dyn Incoming) -> Reply {
    let members = match read(router, incoming).await {
        Ok(members) => members,
        Err(problem) => return problem.into(),
    };
    let (host, count) = (router.engine.host, members.len());
    let answer = async |(index, member): (usize, Rc<Member>)| {
        (index, router.answer(&member.method, &member.target, member.clone()).await)
    };
    let mut running: FuturesUnordered<_> = members.into_iter().enumerate().map(answer).collect();
    let mut arrivals = stream::poll_fn(move |context| {
        let mut ready = Vec::new();
        host.run_batch(count, || {
            while let Poll::Ready(Some(reply)) = running.poll_next_unpin(context) {
                ready.push(reply);
            }
        });
        match (ready.is_empty(), running.is_empty()) {
            (true, false) => Poll::Pending,
            (true, true) => Poll::Ready(None),
            (false, _) => Poll::Ready(Some(ready)),
        }
    });

    let mut first = arrivals.next().await.unwrap_or_default();
    if let Some((_, streamed)) = first.pop_if(|(_, reply)| count == 1 && !matches!(reply.body, Body::Whole(_))) {
        return streamed;
    }
    let is_all = first.len() == count;
    let mut reply = Reply::new(200, batch::CONTENT_TYPE, Vec::new());
    reply.body = if is_all {
        Body::Whole(write(&first).into())
    } else {
        Body::Replies(stream::iter([first]).chain(arrivals).map(|replies| Ok(write(&replies))).boxed_local())
    };
    reply
}

/// To all but the front, the route does not exist.
async fn read(router: &Router, incoming: &dyn Incoming) -> Result<Vec<Rc<Member>>> {
    let key = router.engine.host.optional_secret("batch_key").await?;
    key.is_some_and(|key| are_equal(&key, &incoming.text(batch::KEY_HEADER))).ok_or(Code::NotFound)?;
    let bytes = incoming.body(MAX_BATCH_BYTES).await?;
    let (mut rest, mut members) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let request: batch::Request = batch::take(&mut rest).ok().flatten().ok_or(Code::Malformed)?;
        members.push(Rc::new(request.into()));
    }
    Ok(members)
}

fn write(replies: &[(usize, Reply)]) -> Vec<u8> {
    let mut out = Vec::with_capacity(512 * replies.len());
    replies.iter().for_each(|(index, reply)| write_one(*index, reply, &mut out));
    out
}

fn write_one(index: usize, reply: &Reply, out: &mut Vec<u8>) {
    let Body::Whole(body) = &reply.body else {
        let fault = Code::Unavailable.because("spin.toml lets the front batch a route whose reply is streamed.");
        return write_one(index, &Reply::from(fault), out);
    };
    let headers = reply.headers.iter().map(|(name, value)| (*name, &**value)).collect();
    let (status, delay_ms, body) = (reply.status, reply.delay_ms.cast_unsigned(), batch::Bytes::new(body));
    batch::write(&batch::Reply { index, delay_ms, status, headers, body }, out);
}
