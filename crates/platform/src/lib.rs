//! The engine's ports on Spin 4.1, and the few lines that make a component of it.

mod host;
mod incoming;
mod mysql;
mod outgoing;
mod redis;

use std::rc::Rc;

use engine::{app::App, handlers::Route};
pub use host::Spin;
pub use spin_sdk::wasip3;
use wasip3::http::types::{Method, Request, Response};

pub fn app() -> &'static App {
    thread_local!(static APP: &'static App = App::start(Spin));
    APP.with(|app| *app)
}

pub async fn serve(routes: &'static [Route], request: Request) -> Response {
    let method = match request.get_method() {
        Method::Get => "GET",
        Method::Head => "HEAD",
        Method::Post => "POST",
        Method::Put => "PUT",
        Method::Options => "OPTIONS",
        _ => "OTHER",
    };
    let target = request.get_path_with_query().unwrap_or_default();
    let incoming = Rc::new(incoming::SpinRequest::new(request));
    outgoing::response(engine::handlers::respond(app(), &[routes], method, &target, incoming).await)
}

/// Makes the crate an HTTP component that serves a table of routes.
#[macro_export]
macro_rules! http_component {
    ($routes:expr) => {
        use $crate::wasip3::http::types::{ErrorCode, Request, Response};

        struct Component;
        $crate::wasip3::http::service::export!(Component);

        impl $crate::wasip3::exports::http::handler::Guest for Component {
            async fn handle(request: Request) -> Result<Response, ErrorCode> {
                Ok($crate::serve($routes, request).await)
            }
        }
    };
}
