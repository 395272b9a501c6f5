//! An HTTP client for the app, which spreads its requests over the app's processes.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use serde_json::Value;

use crate::wait_for;

#[derive(Clone)]
pub struct Api {
    pub admin_token: String,
    pub buyer_secret: String,
    pub ports: Vec<u16>,
    client: Client<HttpConnector, Full<Bytes>>,
    turn: Arc<AtomicUsize>,
}

/// Awaiting it sends it.
#[derive(Clone)]
pub struct Request {
    api: Api,
    method: String,
    path: String,
    headers: Vec<(String, String)>,
    body: Bytes,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// 0 if no whole reply came.
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Read with `steady_json`.
    pub json: Value,
}

impl Api {
    pub fn new(ports: &[u16], admin_token: &str, buyer_secret: &str) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let client = Client::builder(TokioExecutor::new()).build(connector);
        Self {
            admin_token: admin_token.into(),
            buyer_secret: buyer_secret.into(),
            ports: ports.into(),
            client,
            turn: Arc::default(),
        }
    }

    pub fn only(&self, port: u16) -> Self {
        Self { ports: vec![port], ..self.clone() }
    }

    pub fn url(&self, path: &str) -> String {
        let port = self.ports[self.turn.fetch_add(1, Ordering::Relaxed) % self.ports.len()];
        format!("http://127.0.0.1:{port}{path}")
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        Request { api: self.clone(), method: method.into(), path: path.into(), headers: Vec::new(), body: Bytes::new() }
    }

    pub fn get(&self, path: &str) -> Request {
        self.request("GET", path)
    }

    /// `path` is what follows /api/admin.
    pub fn admin(&self, method: &str, path: &str) -> Request {
        self.request(method, &format!("/api/admin{path}")).bearer(&self.admin_token)
    }

    /// Every page of one of the operator's lists.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (joint, mut rows, mut after) = (if path.contains('?') { '&' } else { '?' }, Vec::new(), String::new());
        loop {
            let mut page =
                self.admin("GET", &format!("{path}{joint}limit=1000&after={after}")).insist().await.expect(200);
            rows.append(page["data"].as_array_mut().unwrap());
            let Some(next) = page["next"].as_str() else { return rows };
            after = next.into();
        }
    }
}

impl Request {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn bearer(self, credential: &str) -> Self {
        self.header("authorization", &format!("Bearer {credential}"))
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn json(self, body: &Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    /// Repeats the request while the answer is 503 or none, as API clients are told to.
    pub async fn insist(self) -> Reply {
        let attempt = || async { Some(self.clone().await).filter(|reply| !matches!(reply.status, 0 | 503)) };
        match wait_for("an answer", attempt).await {
            Ok(reply) => reply,
            Err(_) => self.await,
        }
    }

    async fn send(self) -> Option<Reply> {
        let mut request = http::Request::builder().method(self.method.as_str()).uri(self.api.url(&self.path));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if self.method != "GET" {
            request = request.header("content-length", self.body.len());
        }
        let (parts, body) =
            self.api.client.request(request.body(Full::new(self.body)).unwrap()).await.ok()?.into_parts();
        let body = body.collect().await.ok()?.to_bytes();
        let json = steady_json(&body);
        Some(Reply { status: parts.status.as_u16(), headers: parts.headers, body, json })
    }
}

impl IntoFuture for Request {
    type Output = Reply;
    type IntoFuture = Pin<Box<dyn Future<Output = Reply> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async {
            tokio::time::timeout(Duration::from_secs(300), self.send()).await.ok().flatten().unwrap_or_default()
        })
    }
}

/// Leaves out each order's `expires_at`, which moves whenever a busy machine stalls.
pub fn steady_json(body: &[u8]) -> Value {
    fn steady(value: &mut Value) {
        match value {
            Value::Object(order) if order.contains_key("pay_by") => drop(order.remove("expires_at")),
            Value::Object(fields) => fields.values_mut().for_each(steady),
            Value::Array(values) => values.iter_mut().for_each(steady),
            _ => {}
        }
    }
    let mut json = serde_json::from_slice(body).unwrap_or_default();
    steady(&mut json);
    json
}

impl Reply {
    /// Of an order.
    pub fn expires_at(&self) -> Value {
        serde_json::from_slice::<Value>(&self.body).unwrap()["expires_at"].take()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn code(&self) -> &str {
        self.json["code"].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        self.json.clone()
    }

    /// Also checks all that the API promises of every problem.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.code()), (status, code), "{}", self.text());
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(self.json["status"], status);
        assert!(self.json["detail"].as_str().is_some_and(|detail| !detail.is_empty() && !detail.contains("127.0.0.1")));
        assert_eq!(self.header("retry-after").parse::<u32>().is_ok(), matches!(status, 429 | 503));
        self.json.clone()
    }
}
