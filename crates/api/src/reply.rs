//! What a handler answers.

use std::{borrow::Cow, marker::PhantomData};

use domain::{
    problem::{Code, Facts, Problem, Result},
    time::SECOND_MS,
};
use futures::stream::LocalBoxStream;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

/// `Json` is what its body holds if that is JSON, so that the compiler holds a handler to the table of routes.
pub struct Reply<Json = ()> {
    pub status: u16,
    pub headers: Vec<(&'static str, Cow<'static, str>)>,
    pub body: Body,
    /// It is held back for this long.
    pub(crate) delay_ms: i64,
    json: PhantomData<Json>,
}

pub enum Body {
    Whole(Cow<'static, [u8]>),
    /// An error must break the connection, so that a part is never taken for the whole.
    Stream(LocalBoxStream<'static, Result<Vec<u8>>>),
    /// Of a batch. It must be read to its end even if nobody listens, since other requests may wait on its calls.
    Replies(LocalBoxStream<'static, Result<Vec<u8>>>),
}

/// An RFC 9457 problem.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub struct ProblemView {
    title: &'static str,
    status: u16,
    code: Code,
    detail: Cow<'static, str>,
    #[serde(flatten)]
    facts: Facts,
}

impl<Json> Reply<Json> {
    /// No cache may keep a reply unless its handler says so.
    pub fn empty(status: u16) -> Self {
        let headers = vec![("cache-control", "no-store".into())];
        Self { status, headers, body: Body::Whole(Cow::Borrowed(&[])), delay_ms: 0, json: PhantomData }
    }

    pub fn new(status: u16, content_type: &'static str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { body: Body::Whole(body.into()), ..Self::empty(status) }.header("content-type", content_type)
    }

    pub fn stream(content_type: &'static str, pieces: LocalBoxStream<'static, Result<Vec<u8>>>) -> Self {
        Self { body: Body::Stream(pieces), ..Self::empty(200) }.header("content-type", content_type)
    }

    pub fn json(status: u16, value: &Json) -> Self
    where
        Json: Serialize,
    {
        Self::new(status, "application/json", to_json(value))
    }

    /// Replaces a header of the same name.
    pub fn header(mut self, name: &'static str, value: impl Into<Cow<'static, str>>) -> Self {
        self.headers.retain(|(earlier, _)| *earlier != name);
        self.headers.push((name, value.into()));
        self
    }

    /// Without a length Spin sends the reply in pieces, and the last waits 40 ms for an ACK.
    pub fn all_headers(&self) -> Vec<(String, Vec<u8>)> {
        let length = match &self.body {
            Body::Whole(bytes) if !matches!(self.status, 204 | 304) => Some(bytes.len().to_string()),
            _ => None,
        };
        let headers = self.headers.iter().map(|(name, value)| ((*name).into(), value.as_bytes().into()));
        headers.chain(length.map(|length| ("content-length".into(), length.into()))).collect()
    }

    /// For an answer that is the same for everyone.
    pub fn cacheable(self) -> Self {
        self.header("cache-control", "public, max-age=1")
    }

    pub(crate) fn after(self, delay_ms: i64) -> Self {
        Self { delay_ms, ..self }
    }

    pub(crate) fn untyped(self) -> Reply {
        Reply {
            status: self.status,
            headers: self.headers,
            body: self.body,
            delay_ms: self.delay_ms,
            json: PhantomData,
        }
    }
}

impl From<Problem> for ProblemView {
    fn from(Problem { code, detail, facts }: Problem) -> Self {
        let title = StatusCode::from_u16(code.status()).ok().and_then(|status| status.canonical_reason());
        Self { title: title.unwrap_or_default(), status: code.status(), code, detail, facts: *facts }
    }
}

impl<Json> From<Problem> for Reply<Json> {
    fn from(problem: Problem) -> Self {
        let (code, retry_after_ms) = (problem.code, problem.facts.retry_after_ms.unwrap_or(0));
        let status = code.status();
        let reply = Self::new(status, "application/problem+json", to_json(&ProblemView::from(problem)));
        match status {
            429 | 503 => reply.header("retry-after", ((retry_after_ms + SECOND_MS - 1) / SECOND_MS).max(1).to_string()),
            _ if code == Code::Unauthorized => reply.header("www-authenticate", "Bearer"),
            _ => reply,
        }
    }
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("replies have only text keys")
}
