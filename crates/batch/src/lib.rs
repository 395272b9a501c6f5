//! The format in which the front hands requests to a component, and gets their replies.
//!
//! A batch is requests one after another. Its answer is replies one after another, each as soon as it is ready. Both
//! ends come from one archive, and nothing is stored, so the format has no version.

pub use postcard::Error;
use serde::{Deserialize, Serialize};
pub use serde_bytes::Bytes;

/// The component's name follows.
pub const PATH: &str = "/_batch/";
/// It holds the variable `batch_key`.
pub const KEY_HEADER: &str = "stampede-batch-key";
/// An answer of any other type is the streamed reply to a batch's only request.
pub const CONTENT_TYPE: &str = "application/x-stampede-batch";

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Request<'a> {
    pub method: &'a str,
    /// The path with its query.
    pub target: &'a str,
    /// Who has connected to the front.
    pub peer: &'a str,
    /// The names are in lower case.
    #[serde(borrow)]
    pub headers: Vec<(&'a str, &'a Bytes)>,
    pub body: &'a Bytes,
    /// False if the front stopped reading at its limit. The component knows what to say of that.
    pub is_whole: bool,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Reply<'a> {
    /// Of its request in the batch.
    pub index: usize,
    /// The front holds the reply back for this long.
    pub delay_ms: u64,
    pub status: u16,
    #[serde(borrow)]
    pub headers: Vec<(&'a str, &'a str)>,
    pub body: &'a Bytes,
}

/// Appends a request or a reply.
pub fn write(message: &impl Serialize, out: &mut Vec<u8>) {
    postcard::to_io(message, out).expect("a list takes any number of bytes");
}

/// Takes a request or a reply from the start of `bytes`. Gives `None` if it is not all there yet.
pub fn take<'a, Message: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<Option<Message>, Error> {
    match postcard::take_from_bytes(bytes) {
        Ok((message, rest)) => {
            *bytes = rest;
            Ok(Some(message))
        }
        Err(Error::DeserializeUnexpectedEnd) => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    proptest! {
        #[test]
        fn replies_come_out_whole_wherever_the_stream_is_cut(
            parts in vec((".*", vec(any::<u8>(), 0..300)), 1..6), cut: prop::sample::Index,
        ) {
            let reply = |index: usize| {
                let (value, body) = &parts[index];
                Reply { index, delay_ms: 0, status: 200, headers: vec![("etag", value)], body: Bytes::new(body) }
            };
            let (mut stream, mut ends) = (Vec::new(), Vec::new());
            for index in 0..parts.len() {
                write(&reply(index), &mut stream);
                ends.push(stream.len());
            }
            let cut = cut.index(stream.len() + 1);
            let mut arrived = &stream[..cut];
            let read: Vec<Reply> = std::iter::from_fn(|| take(&mut arrived).unwrap()).collect();
            prop_assert_eq!(read, Vec::from_iter((0..ends.partition_point(|end| *end <= cut)).map(reply)));
        }

        #[test]
        fn a_body_that_looks_like_a_request_stays_a_body(body in vec(any::<u8>(), 0..50)) {
            let request = |body| Request { method: "POST", target: "/", peer: "", headers: vec![], body, is_whole: true };
            let (mut inner, mut outer) = (Vec::new(), Vec::new());
            write(&request(Bytes::new(&body)), &mut inner);
            write(&request(Bytes::new(&inner)), &mut outer);
            let mut rest = &outer[..];
            prop_assert_eq!(take(&mut rest), Ok(Some(request(Bytes::new(&inner)))));
            prop_assert!(rest.is_empty());
        }
    }
}
