//! The engine's ports on Spin 4.1, and the few lines that make a component of it.

mod incoming;
mod mysql;
mod outgoing;
mod ports;
mod redis;
mod tasks;

use std::{cell::OnceCell, rc::Rc};

use api::{Route, Router};
pub use ports::Spin;
pub use spin_sdk::wasip3;
use wasip3::http::types::{Method, Request, Response};
use work::Engine;

use crate::tasks::Task;

pub fn engine() -> &'static Engine {
    thread_local!(static ENGINE: &'static Engine = Engine::start(Spin));
    ENGINE.with(|engine| *engine)
}

pub async fn serve(routes: &'static [Route], request: Request) -> Response {
    thread_local!(static ROUTER: OnceCell<&'static Router> = const { OnceCell::new() });
    let router = ROUTER.with(|router| *router.get_or_init(|| Box::leak(Router::new(engine(), &[routes]).into())));
    let task = Task::start();
    let method = match request.get_method() {
        Method::Get => "GET",
        Method::Head => "HEAD",
        Method::Post => "POST",
        Method::Put => "PUT",
        Method::Patch => "PATCH",
        Method::Delete => "DELETE",
        Method::Options => "OPTIONS",
        _ => "OTHER",
    };
    let target = request.get_path_with_query().unwrap_or_default();
    let incoming = Rc::new(incoming::SpinRequest::new(request));
    let reply = if target.starts_with(batch::PATH) {
        // Boxed, or its state would be copied along with every request's.
        Box::pin(api::batches::respond(router, &*incoming)).await
    } else {
        router.respond(method, &target, incoming).await
    };
    outgoing::response(reply, task)
}

/// Makes the crate an HTTP component that serves a table of routes.
#[macro_export]
macro_rules! http_component {
    ($routes:expr) => {
        const _: () = {
            use $crate::wasip3::{
                self,
                http::types::{ErrorCode, Request, Response},
            };

            struct Component;
            wasip3::http::service::export!(Component);

            impl wasip3::exports::http::handler::Guest for Component {
                async fn handle(request: Request) -> Result<Response, ErrorCode> {
                    Ok($crate::serve($routes, request).await)
                }
            }
        };
    };
}
