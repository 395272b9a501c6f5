//! A shop's webhook endpoint, on loopback.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::{net::TcpListener, task::AbortHandle};

use crate::{api::steady_json, free_port};

#[derive(Clone)]
pub struct Received {
    pub headers: HeaderMap,
    pub body: Bytes,
    pub json: Value,
    /// `None` if it was left hanging.
    pub answer: Option<u16>,
}

struct State {
    answer: Option<u16>,
    hangs_on: fn(&Value) -> bool,
    received: Vec<Received>,
}

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<State>>,
    task: AbortHandle,
}

impl Receiver {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", free_port())).await?;
        let url = format!("http://{}/hooks", listener.local_addr()?);
        let state = Arc::new(Mutex::new(State { answer: Some(204), hangs_on: |_| false, received: Vec::new() }));
        let for_task = state.clone();
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let state = for_task.clone();
                let service = service_fn(move |request| receive(state.clone(), request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(Self { url, state, task: task.abort_handle() })
    }

    /// `None` leaves requests hanging.
    pub fn answer_with(&self, status: Option<u16>) {
        self.state.lock().unwrap().answer = status;
    }

    pub fn hang_on(&self, events: fn(&Value) -> bool) {
        self.state.lock().unwrap().hangs_on = events;
    }

    pub fn count(&self) -> usize {
        self.state.lock().unwrap().received.len()
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }

    pub fn of_type(&self, kind: &str) -> Vec<Received> {
        self.received().into_iter().filter(|received| received.json["type"] == kind).collect()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Received {
    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }
}

async fn receive(state: Arc<Mutex<State>>, request: Request<Incoming>) -> Result<Response<Empty<Bytes>>, Infallible> {
    let (parts, body) = request.into_parts();
    let Ok(body) = body.collect().await.map(|body| body.to_bytes()) else { return Ok(Response::default()) };
    let answer = {
        let mut state = state.lock().unwrap();
        let json = steady_json(&body);
        let answer = state.answer.filter(|_| !(state.hangs_on)(&json));
        state.received.push(Received { headers: parts.headers, body, json, answer });
        answer
    };
    let Some(status) = answer else { return std::future::pending().await };
    Ok(Response::builder().status(status).body(Empty::new()).unwrap())
}
