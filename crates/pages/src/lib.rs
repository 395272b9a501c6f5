//! Serves static/. Every visitor gets the same bytes, so any cache may hold them.

use api::{Reply, Request, Route, route};
use domain::problem::{Code, Result};

/// A sale's picture may be anywhere on the web. All else comes from this app.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self' https: http:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub static SITE: &[Route] = &[
    route!(Anyone GET "/" => shop),
    route!(Anyone GET "/sales/{id}" => shop),
    route!(Anyone GET "/admin" => console),
    route!(Anyone GET "/assets/{*file}" => asset),
    route!(Anyone GET "/client.js" => client),
    route!(Anyone GET "/healthz" => health),
];

struct File {
    name: &'static str,
    content_type: &'static str,
    plain: &'static [u8],
    gzip: &'static [u8],
    brotli: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/files.rs"));

async fn shop(request: &Request) -> Result<Reply> {
    page(request, "shop/index.html")
}

async fn console(request: &Request) -> Result<Reply> {
    page(request, "console/index.html")
}

/// Another release's assets are not found, so they are never mixed with this one's.
async fn asset(request: &Request) -> Result<Reply> {
    let name = request.id.strip_prefix(RELEASE).and_then(|rest| rest.strip_prefix('/'));
    let name = name.filter(|name| !name.ends_with(".html")).ok_or(Code::NotFound)?;
    Ok(file(request, name)?.header("cache-control", "public, max-age=31536000, immutable"))
}

/// Shops' own pages import this, from their own origins.
async fn client(request: &Request) -> Result<Reply> {
    Ok(file(request, "client.js")?
        .header("cache-control", "public, max-age=300")
        .header("access-control-allow-origin", "*"))
}

async fn health(_: &Request) -> Result<Reply> {
    Ok(Reply::new(200, "text/plain", &b"ok\n"[..]))
}

fn page(request: &Request, name: &str) -> Result<Reply> {
    let page = file(request, name)?.cacheable().header("content-security-policy", CONTENT_SECURITY_POLICY);
    Ok(page.header("referrer-policy", "no-referrer"))
}

fn file(request: &Request, name: &str) -> Result<Reply> {
    let file = FILES.iter().find(|file| file.name == name).ok_or(Code::NotFound)?;
    let accepted = request.incoming.text("accept-encoding").replace(' ', "").to_ascii_lowercase();
    let is_accepted = |encoding: &str| {
        let mut offers = accepted.split(',').map(|offer| offer.split_once(";q=").unwrap_or((offer, "1")));
        offers.any(|(offered, weight)| offered == encoding && weight.parse() != Ok(0.0))
    };
    let encoded = [("br", file.brotli), ("gzip", file.gzip)].into_iter().find(|(encoding, _)| is_accepted(encoding));
    let tag = format!("\"{RELEASE}-{}\"", encoded.map_or("plain", |(encoding, _)| encoding));
    let known = request.incoming.text("if-none-match");
    let reply = match encoded {
        _ if known.contains(&tag) || known == "*" => Reply::empty(304),
        Some((encoding, bytes)) => Reply::new(200, file.content_type, bytes).header("content-encoding", encoding),
        None => Reply::new(200, file.content_type, file.plain),
    };
    Ok(reply.header("etag", tag).header("vary", "Accept-Encoding").header("x-content-type-options", "nosniff"))
}
