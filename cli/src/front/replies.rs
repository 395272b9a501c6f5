//! What the front sends back.

use std::time::Duration;

use bytes::Bytes;
use domain::problem::{Code, Problem};
use http::{
    StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER},
};
use http_body_util::{BodyExt, Either, Full, combinators::BoxBody};
use hyper::body::Incoming;
use serde_json::json;
use tokio::{sync::Semaphore, time::timeout};

/// Each export reads the ledger for as long as its client takes.
static STREAMS: Semaphore = Semaphore::const_new(4);
/// No request waits for its turn any longer.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub type Response = http::Response<Either<Full<Bytes>, BoxBody<Bytes, hyper::Error>>>;

pub enum Outcome {
    Whole {
        reply: http::Response<Bytes>,
        delay_ms: u64,
        /// Whether other requests were in its lane.
        is_crowded: bool,
    },
    Streamed(Box<http::Response<Incoming>>),
    Failed(Code),
}

pub fn whole(reply: http::Response<Bytes>) -> Response {
    reply.map(|body| Either::Left(Full::new(body)))
}

pub async fn streamed(reply: http::Response<Incoming>) -> Response {
    let Ok(Ok(place)) = timeout(PATIENCE, STREAMS.acquire()).await else {
        return refusal(Code::Unavailable.because("Other exports are under way. Try again when one has ended."));
    };
    let keep_place = move |frame| (frame, &place).0;
    reply.map(|body| Either::Right(body.map_frame(keep_place).boxed()))
}

/// In the form of the app's own problems.
pub fn refusal(Problem { code, detail, .. }: Problem) -> Response {
    let status = StatusCode::from_u16(code.status()).expect("codes have valid statuses");
    let body = json!({"title": status.canonical_reason(), "status": code.status(), "code": code, "detail": detail});
    let mut reply = http::Response::builder().status(status);
    reply = reply.header(CONTENT_TYPE, "application/problem+json").header(CACHE_CONTROL, "no-store");
    if status == StatusCode::SERVICE_UNAVAILABLE {
        reply = reply.header(RETRY_AFTER, 1);
    }
    whole(reply.body(body.to_string().into()).expect("the headers are valid"))
}
