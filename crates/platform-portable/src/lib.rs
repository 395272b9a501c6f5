//! The engine's ports on WASI 0.2.0, for Fermyon Cloud and Spin 3. Every call blocks, and each request has an instance
//! to itself.

mod messages;
mod ports;
mod stores;

use std::rc::Rc;

use api::{
    Router,
    routes::{ADMIN, PURCHASE, STOREFRONT, TOKEN},
};
pub use wasi;
use wasi::http::types::{IncomingRequest, Method, ResponseOutparam};
use work::{Engine, inline};

/// Makes the crate the portable edition's one component.
#[macro_export]
macro_rules! http_component {
    () => {
        use $crate::wasi::{
            self,
            http::types::{IncomingRequest, ResponseOutparam},
        };

        struct Component;
        wasi::http::proxy::export!(Component);

        impl wasi::exports::http::incoming_handler::Guest for Component {
            fn handle(request: IncomingRequest, out: ResponseOutparam) {
                $crate::handle(request, out);
            }
        }
    };
}

pub fn handle(request: IncomingRequest, out: ResponseOutparam) {
    // This target has no standard error stream of its own, so a panic would leave no word.
    std::panic::set_hook(Box::new(|panic| ports::write_line(&panic.to_string())));
    futures::executor::block_on(serve(Engine::start(ports::Spin), request, out));
}

async fn serve(engine: &'static Engine, request: IncomingRequest, out: ResponseOutparam) {
    let method = match request.method() {
        Method::Get => "GET",
        Method::Head => "HEAD",
        Method::Post => "POST",
        Method::Put => "PUT",
        Method::Patch => "PATCH",
        Method::Delete => "DELETE",
        Method::Options => "OPTIONS",
        _ => "OTHER",
    };
    let (target, tables) =
        (request.path_with_query().unwrap_or_default(), [TOKEN, PURCHASE, STOREFRONT, ADMIN, pages::SITE]);
    let reply = Router::new(engine, &tables).respond(method, &target, Rc::new(messages::SpinRequest(request))).await;

    // A host may stop the instance once it has replied. Polls therefore work first, and nothing else waits for work.
    let works = target.starts_with("/api/") || target == "/readyz";
    let has_swept = works && method == "GET" && inline::drain_if_due(engine).await;
    messages::reply(out, reply).await;
    if has_swept || (works && method != "GET" && inline::drain_if_due(engine).await) {
        inline::deliver(engine).await;
    }
}
