//! What a handler answers.

use std::borrow::Cow;

use futures::stream::LocalBoxStream;
use serde::Serialize;

use crate::{
    domain::time::SECOND_MS,
    problem::{Code, Problem, Result},
};

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, Cow<'static, str>)>,
    pub body: Body,
}

pub enum Body {
    Whole(Cow<'static, [u8]>),
    /// An error must break the connection, so that a part is never taken for the whole.
    Stream(LocalBoxStream<'static, Result<Vec<u8>>>),
}

impl Reply {
    /// No cache may keep a reply unless its handler says so.
    pub fn empty(status: u16) -> Self {
        Self { status, headers: vec![("cache-control", "no-store".into())], body: Body::Whole(Cow::Borrowed(&[])) }
    }

    pub fn new(status: u16, content_type: &'static str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { body: Body::Whole(body.into()), ..Self::empty(status) }.header("content-type", content_type)
    }

    pub fn json(status: u16, value: &impl Serialize) -> Self {
        Self::new(status, "application/json", serde_json::to_vec(value).expect("replies have only text keys"))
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
}

impl From<Problem> for Reply {
    fn from(problem: Problem) -> Self {
        let (code, retry_after_ms) = (problem.code, problem.facts.retry_after_ms.unwrap_or(0));
        let status = code.status().as_u16();
        let reply = Self::json(status, &problem.view()).header("content-type", "application/problem+json");
        match status {
            429 | 503 => reply.header("retry-after", ((retry_after_ms + SECOND_MS - 1) / SECOND_MS).max(1).to_string()),
            _ if code == Code::Unauthorized => reply.header("www-authenticate", "Bearer"),
            _ => reply,
        }
    }
}
