//! Serves static/. Every visitor gets the same bytes, so any cache may hold them.

use engine::{
    handlers::{Call, Reply, Route},
    problem::{Code, Result},
    routes,
};

/// A sale's picture may be anywhere on the web. All else comes from this app.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self' https: http:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub static SITE: &[Route] = routes! {
    GET "/" => shop,
    GET "/sales/{id}" => shop,
    GET "/admin" => console,
    GET "/assets/{*}" => asset,
    GET "/client.js" => client,
    GET "/healthz" => health,
};

struct File {
    name: &'static str,
    content_type: &'static str,
    plain: &'static [u8],
    gzip: &'static [u8],
    brotli: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/files.rs"));

async fn shop(call: Call) -> Result<Reply> {
    page(&call, "shop/index.html")
}

async fn console(call: Call) -> Result<Reply> {
    page(&call, "console/index.html")
}

/// Another release's assets are not found, so they are never mixed with this one's.
async fn asset(call: Call) -> Result<Reply> {
    let name = call.id.strip_prefix(RELEASE).and_then(|rest| rest.strip_prefix('/'));
    let name = name.filter(|name| !name.ends_with(".html")).ok_or(Code::NotFound)?;
    Ok(file(&call, name)?.header("cache-control", "public, max-age=31536000, immutable"))
}

/// Shops' own pages import this, from their own origins.
async fn client(call: Call) -> Result<Reply> {
    Ok(file(&call, "client.js")?
        .header("cache-control", "public, max-age=300")
        .header("access-control-allow-origin", "*"))
}

async fn health(_: Call) -> Result<Reply> {
    Ok(Reply::new(200, "text/plain", &b"ok\n"[..]))
}

fn page(call: &Call, name: &str) -> Result<Reply> {
    let page = file(call, name)?.cacheable().header("content-security-policy", CONTENT_SECURITY_POLICY);
    Ok(page.header("referrer-policy", "no-referrer"))
}

fn file(call: &Call, name: &str) -> Result<Reply> {
    let file = FILES.iter().find(|file| file.name == name).ok_or(Code::NotFound)?;
    let accepted = call.incoming.text("accept-encoding").replace(' ', "").to_ascii_lowercase();
    let is_accepted = |encoding: &str| {
        let mut offers = accepted.split(',').map(|offer| offer.split_once(";q=").unwrap_or((offer, "1")));
        offers.any(|(offered, weight)| offered == encoding && weight.parse() != Ok(0.0))
    };
    let encoded = [("br", file.brotli), ("gzip", file.gzip)].into_iter().find(|(encoding, _)| is_accepted(encoding));
    let tag = format!("\"{RELEASE}-{}\"", encoded.map_or("plain", |(encoding, _)| encoding));
    let known = call.incoming.text("if-none-match");
    let reply = match encoded {
        _ if known.contains(&tag) || known == "*" => Reply::empty(304),
        Some((encoding, bytes)) => Reply::new(200, file.content_type, bytes).header("content-encoding", encoding),
        None => Reply::new(200, file.content_type, file.plain),
    };
    Ok(reply.header("etag", tag).header("vary", "Accept-Encoding").header("x-content-type-options", "nosniff"))
}
