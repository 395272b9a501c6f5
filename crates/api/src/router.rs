//! Finds a request's route, checks the caller's role, and runs the handler.

use std::{collections::BTreeMap, rc::Rc};

use domain::{
    problem::{Code, Problem, Result},
    sale::is_sale_id,
};
use work::Engine;

use crate::{
    cors,
    reply::Reply,
    request::{Incoming, Request},
    route::{Role, Route},
};

pub struct Router {
    pub(crate) engine: &'static Engine,
    paths: matchit::Router<Vec<&'static Route>>,
}

impl Router {
    pub fn new(engine: &'static Engine, tables: &[&'static [Route]]) -> Self {
        let (mut by_path, mut paths) = (BTreeMap::<_, Vec<_>>::new(), matchit::Router::new());
        tables.iter().copied().flatten().for_each(|route| by_path.entry(route.path).or_default().push(route));
        for (path, routes) in by_path {
            paths.insert(path, routes).expect("no two paths are alike");
        }
        Self { engine, paths }
    }

    /// `target` is the path with its query.
    pub async fn respond(&self, method: &str, target: &str, incoming: Rc<dyn Incoming>) -> Reply {
        let reply = self.answer(method, target, incoming).await;
        if reply.delay_ms > 0 {
            self.engine.host.sleep(reply.delay_ms).await;
        }
        reply
    }

    /// Leaves the reply's delay to the caller.
    pub(crate) async fn answer(&self, method: &str, target: &str, incoming: Rc<dyn Incoming>) -> Reply {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = path.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(path);
        let (engine, query) = (self.engine, query.into());
        let mut request = Request { engine, incoming, sale: String::new(), id: String::new(), query, buyer: None };
        let routes = self.paths.at(path).map_or(&[][..], |found| {
            for (name, value) in found.params.iter() {
                *if name == "sale" { &mut request.sale } else { &mut request.id } = value.into();
            }
            found.value
        });

        let is_under_admin = path == "/api/admin" || path.starts_with("/api/admin/");
        let outcome = match routes.iter().find(|route| route.method == if method == "HEAD" { "GET" } else { method }) {
            Some(route) => run(route, &mut request).await,
            None if is_under_admin => request.verify_operator().await.and_then(|()| without_route(method, routes)),
            None => without_route(method, routes),
        };
        // Buyers seldom need MySQL, and the instances that serve them are many.
        if request.buyer.is_some() {
            engine.ledger.close_idle();
        }
        let reply = outcome.unwrap_or_else(|problem| {
            // The pattern is logged, since the path itself may hold a token.
            engine.host.log_failure(routes.first().map_or("routing", |route| route.path), &problem);
            problem.into()
        });
        if path.starts_with("/api/") && !is_under_admin {
            cors::permit(engine.host, &*request.incoming, method, reply).await
        } else {
            reply
        }
    }
}

async fn run(route: &Route, request: &mut Request) -> Result<Reply> {
    if route.role == Role::Operator {
        request.verify_operator().await?;
    }
    if route.path.contains("{sale}") && !is_sale_id(&request.sale) {
        return Err(match route.method {
            "PUT" => Problem::invalid("sale", "must be 1 to 64 of a-z, 0-9 and -"),
            _ => Code::SaleNotFound.into(),
        });
    }
    if route.role == Role::Buyer {
        request.buyer = Some(request.verify_buyer().await?);
    }
    (route.handler)(request).await
}

/// `others` are the routes that the path has for other methods.
fn without_route(method: &str, others: &[&Route]) -> Result<Reply> {
    let reply = match method {
        _ if others.is_empty() => return Err(Code::NotFound.into()),
        "OPTIONS" => Reply::empty(204),
        _ => Problem::from(Code::MethodNotAllowed).into(),
    };
    Ok(reply.header("allow", others.iter().map(|route| route.method).collect::<Vec<_>>().join(", ")))
}
