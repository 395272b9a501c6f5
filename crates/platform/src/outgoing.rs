//! Replies and outbound requests, written with the raw WASI types.

use anyhow::{Result, anyhow};
use api::{Body, Reply};
use futures::{StreamExt, future::join};
use spin_sdk::wasip3::{
    self,
    http::{
        client,
        types::{ErrorCode, Fields, Method, Request, Response, Scheme},
    },
    wit_future, wit_stream,
};

use crate::tasks::Task;

pub fn response(reply: Reply, task: Task) -> Response {
    let (headers, Reply { status, body, .. }) = (reply.all_headers(), reply);
    let (ending, ending_reader) = wit_future::new(|| Ok(None));
    let contents = (!matches!(&body, Body::Whole(bytes) if bytes.is_empty())).then(|| {
        let (mut writer, reader) = wit_stream::new();
        let task = (!matches!(body, Body::Whole(_))).then_some(task);
        wasip3::spawn(async move {
            let (pieces, may_stop, _task) = match body {
                Body::Whole(bytes) => return drop((writer.write_all(bytes.into()).await, writer)),
                Body::Stream(pieces) => (pieces, true, task),
                Body::Replies(pieces) => (pieces, false, task),
            };
            let mut pieces = pieces.fuse();
            while let Some(piece) = pieces.next().await {
                let Ok(piece) = piece else {
                    drop(writer);
                    return drop(ending.write(Err(ErrorCode::InternalError(None))).await);
                };
                if !writer.write_all(piece).await.is_empty() {
                    break;
                }
            }
            if !may_stop {
                pieces.count().await;
            }
        });
        reader
    });
    let headers = Fields::from_list(&headers).expect("handlers write valid headers");
    let (response, _) = Response::new(headers, contents, ending_reader);
    response.set_status_code(status).expect("handlers give valid statuses");
    response
}

pub async fn send(request: http::Request<Vec<u8>>) -> Result<u16> {
    let (parts, body) = request.into_parts();
    let headers: Vec<_> =
        parts.headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().into())).collect();
    let ((mut writer, contents), (ending, ending_reader)) = (wit_stream::new(), wit_future::new(|| Ok(None)));
    let method = if parts.method == "GET" { Method::Get } else { Method::Post };
    let (request, _transfer) = Request::new(Fields::from_list(&headers)?, Some(contents), ending_reader, None);
    let scheme = if parts.uri.scheme_str() == Some("http") { Scheme::Http } else { Scheme::Https };
    (request.set_method(&method))
        .and(request.set_scheme(Some(&scheme)))
        .and(request.set_authority(parts.uri.authority().map(|authority| authority.as_str())))
        .and(request.set_path_with_query(parts.uri.path_and_query().map(|path| path.as_str())))
        .map_err(|()| anyhow!("the URL cannot be used"))?;
    let write_body = async move {
        if !body.is_empty() {
            writer.write_all(body).await;
        }
        drop((writer, ending));
    };
    Ok(join(client::send(request), write_body).await.0?.get_status_code())
}
