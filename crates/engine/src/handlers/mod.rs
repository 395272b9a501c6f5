//! The HTTP API, as tables of routes. Each component serves one table.

mod admin;
mod buying;
mod call;
mod cors;
mod line;
#[cfg(test)]
mod openapi;
mod paging;
mod reply;
mod sale_view;
mod storefront;

use std::rc::Rc;

pub use admin::ADMIN;
pub use buying::{PURCHASE, TOKEN};
pub use call::{Call, Incoming};
use futures::future::LocalBoxFuture;
pub use reply::{Body, Reply};
pub use storefront::STOREFRONT;

use crate::{
    app::App,
    domain::sale::is_sale_id,
    problem::{Code, Problem, Result},
};

pub struct Route {
    pub method: &'static str,
    /// `{sale}` and one other name in braces stand for a segment, and a last `{*}` for all that are left.
    pub path: &'static str,
    pub handler: fn(Call) -> LocalBoxFuture<'static, Result<Reply>>,
}

#[macro_export]
macro_rules! routes {
    ($($method:ident $path:literal => $handler:path,)*) => {
        &[$($crate::handlers::Route { method: stringify!($method), path: $path, handler: |call| Box::pin($handler(call)) }),*]
    };
}

/// `target` is the path with its query.
pub async fn respond(
    app: &'static App,
    tables: &[&'static [Route]],
    method: &str,
    target: &str,
    incoming: Rc<dyn Incoming>,
) -> Reply {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let path = path.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(path);
    let call = Call { app, incoming: incoming.clone(), sale: String::new(), id: String::new(), query: query.into() };
    let is_for_operator = path == "/api/admin" || path.starts_with("/api/admin/");
    let routes = tables.iter().flat_map(|table| table.iter());
    let routes: Vec<_> = routes.filter_map(|route| Some((route, parameters(route.path, path)?))).collect();
    let handled = async {
        if is_for_operator {
            call.require_operator().await?;
        }
        dispatch(call, if method == "HEAD" { "GET" } else { method }, &routes).await
    };
    let reply = handled.await.unwrap_or_else(|problem| {
        // The pattern is logged, since the path itself may hold a token.
        app.log_failure(routes.first().map_or("routing", |(route, _)| route.path), &problem);
        problem.into()
    });
    if path.starts_with("/api/") && !is_for_operator {
        cors::permit(app, &*incoming, method, reply).await
    } else {
        reply
    }
}

async fn dispatch(call: Call, method: &str, routes: &[(&Route, (Option<&str>, &str))]) -> Result<Reply> {
    let Some(&(route, (sale, id))) = routes.iter().find(|(route, _)| route.method == method) else {
        let allowed: Vec<&str> = routes.iter().map(|(route, _)| route.method).collect();
        let reply = match method {
            _ if allowed.is_empty() => return Err(Code::NotFound.into()),
            "OPTIONS" => Reply::empty(204),
            _ => Problem::from(Code::MethodNotAllowed).into(),
        };
        return Ok(reply.header("allow", allowed.join(", ")));
    };
    match sale {
        Some(sale) if is_sale_id(sale) => (route.handler)(Call { sale: sale.into(), id: id.into(), ..call }).await,
        Some(_) if method == "PUT" => Err(Problem::invalid("sale", "must be 1 to 64 of a-z, 0-9 and -")),
        Some(_) => Err(Code::SaleNotFound.into()),
        None => (route.handler)(Call { id: id.into(), ..call }).await,
    }
}

/// The sale and the other parameter, if `path` fits `pattern`.
fn parameters<'a>(pattern: &str, path: &'a str) -> Option<(Option<&'a str>, &'a str)> {
    if let Some(start) = pattern.strip_suffix("{*}") {
        return Some((None, path.strip_prefix(start)?));
    }
    let (mut segments, mut sale, mut id) = (path.split('/'), None, "");
    for expected in pattern.split('/') {
        match (expected, segments.next()?) {
            ("{sale}", segment) => sale = Some(segment),
            (name, segment) if name.starts_with('{') => id = segment,
            (literal, segment) if literal == segment => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some((sale, id))
}
