//! A request from Spin, read with the raw WASI types: the SDK's conversions copy every header.

use std::cell::Cell;

use anyhow::{Context, Result};
use api::Incoming;
use async_trait::async_trait;
use spin_sdk::wasip3::{
    http::types::{Fields, Request},
    wit_bindgen::StreamResult,
    wit_future,
};

const READ_BYTES: usize = 65_536;

pub struct SpinRequest {
    headers: Fields,
    unread: Cell<Option<Request>>,
}

impl SpinRequest {
    pub fn new(request: Request) -> Self {
        Self { headers: request.get_headers(), unread: Cell::new(Some(request)) }
    }
}

#[async_trait(?Send)]
impl Incoming for SpinRequest {
    fn header(&self, name: &str) -> Vec<Vec<u8>> {
        self.headers.get(name)
    }

    async fn body(&self, max_bytes: usize) -> Result<Vec<u8>> {
        let request = self.unread.take().context("the body was already read")?;
        let (_outcome, outcome_reader) = wit_future::new(|| Ok(()));
        let (mut stream, trailers) = Request::consume_body(request, outcome_reader);
        let (mut progress, mut body) = (StreamResult::Complete(0), Vec::new());
        while matches!(progress, StreamResult::Complete(_)) {
            if body.len() > max_bytes {
                return Ok(body);
            }
            body.reserve(READ_BYTES.min(max_bytes + 1));
            (progress, body) = stream.read(body).await;
        }
        // Only this tells a whole body from one that was cut short.
        trailers.await?;
        Ok(body)
    }
}
