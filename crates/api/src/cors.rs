//! Lets the shop's own pages call the public and buyer routes, from the origins in `cors_origins` only.

use host::{Host, list_items};

use crate::{reply::Reply, request::Incoming};

pub async fn permit(host: &Host, incoming: &dyn Incoming, method: &str, reply: Reply) -> Reply {
    let Some(allowed) = host.variable("cors_origins").await.ok().filter(|allowed| !allowed.is_empty()) else {
        return reply;
    };
    let (origin, reply) = (incoming.text("origin"), reply.header("vary", "Origin"));
    if !list_items(&allowed).any(|listed| listed.trim_end_matches('/').eq_ignore_ascii_case(&origin)) {
        return reply;
    }
    let reply = reply.header("access-control-allow-origin", origin);
    if method != "OPTIONS" {
        return reply.header("access-control-expose-headers", "Location, Retry-After, Age");
    }
    reply
        .header("access-control-allow-methods", "GET, POST")
        .header("access-control-allow-headers", "Authorization, Content-Type, Prefer")
        .header("access-control-max-age", "7200")
}
