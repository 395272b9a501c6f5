//! Requests, replies and webhooks in the types of WASI 0.2.

use anyhow::{Context, Result, anyhow, bail};
use api::{Body, Incoming, Reply};
use async_trait::async_trait;
use futures::StreamExt;
use wasi::{
    http::{
        outgoing_handler,
        types::{
            Fields, IncomingRequest, Method, OutgoingBody, OutgoingRequest, OutgoingResponse, RequestOptions,
            ResponseOutparam, Scheme,
        },
    },
    io::streams::{OutputStream, StreamError},
};
use work::webhook::SEND_DEADLINE_MS;

const READ_BYTES: u64 = 65_536;

pub struct SpinRequest(pub IncomingRequest);

#[async_trait(?Send)]
impl Incoming for SpinRequest {
    fn header(&self, name: &str) -> Vec<Vec<u8>> {
        self.0.headers().get(&name.into())
    }

    async fn body(&self, max_bytes: usize) -> Result<Vec<u8>> {
        let incoming = self.0.consume().ok().context("the body was already read")?;
        let (stream, mut body) = (incoming.stream().ok().context("the body was already read")?, Vec::new());
        while body.len() <= max_bytes {
            match stream.blocking_read(READ_BYTES) {
                Ok(piece) => body.extend(piece),
                Err(StreamError::Closed) => break,
                Err(StreamError::LastOperationFailed(_)) => bail!("the body was cut short"),
            }
        }
        Ok(body)
    }
}

pub async fn reply(out: ResponseOutparam, reply: Reply) {
    let response =
        OutgoingResponse::new(Fields::from_list(&reply.all_headers()).expect("handlers write valid headers"));
    response.set_status_code(reply.status).expect("handlers give valid statuses");
    let outgoing = response.body().expect("the body is taken once");
    ResponseOutparam::set(out, Ok(response));
    let stream = outgoing.write().expect("the stream is taken once");
    let is_whole = match reply.body {
        Body::Whole(bytes) => {
            // The stream may close as soon as the last byte is taken.
            let _ = write(&stream, &bytes);
            true
        }
        Body::Stream(pieces) | Body::Replies(pieces) => {
            pieces.all(async |piece| piece.is_ok_and(|piece| write(&stream, &piece).is_ok())).await
        }
    };
    drop(stream);
    // A body that is dropped unfinished breaks the connection.
    if is_whole {
        let _ = OutgoingBody::finish(outgoing, None);
    }
}

pub fn send(request: &http::Request<Vec<u8>>) -> Result<u16> {
    let headers: Vec<_> =
        request.headers().iter().map(|(name, value)| (name.to_string(), value.as_bytes().into())).collect();
    let (outgoing, options, uri) =
        (OutgoingRequest::new(Fields::from_list(&headers)?), RequestOptions::new(), request.uri());
    let deadline_ns = Some(SEND_DEADLINE_MS.unsigned_abs() * 1_000_000);
    (outgoing.set_method(&Method::Post))
        .and(outgoing.set_scheme(Some(&if uri.scheme_str() == Some("http") { Scheme::Http } else { Scheme::Https })))
        .and(outgoing.set_authority(uri.authority().map(|authority| authority.as_str())))
        .and(outgoing.set_path_with_query(uri.path_and_query().map(|path| path.as_str())))
        .and(options.set_connect_timeout(deadline_ns))
        .and(options.set_first_byte_timeout(deadline_ns))
        .map_err(|()| anyhow!("the URL cannot be used"))?;
    let body = outgoing.body().expect("the body is taken once");
    let response = outgoing_handler::handle(outgoing, Some(options))?;
    // The stream may close as soon as the last byte is taken, so only the reply tells how it went.
    let _ = write(&body.write().expect("the stream is taken once"), request.body());
    let _ = OutgoingBody::finish(body, None);
    response.subscribe().block();
    Ok(response.get().and_then(Result::ok).context("the reply was already taken")??.status())
}

pub fn write(stream: &OutputStream, mut bytes: &[u8]) -> Result<(), StreamError> {
    while !bytes.is_empty() {
        stream.subscribe().block();
        let (piece, rest) = bytes.split_at(bytes.len().min(stream.check_write()? as usize));
        stream.write(piece)?;
        bytes = rest;
    }
    stream.blocking_flush()
}
