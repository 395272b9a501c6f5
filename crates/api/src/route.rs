//! What a route is, and the language that the table of routes is written in.

use domain::problem::Result;
use futures::future::LocalBoxFuture;

use crate::{reply::Reply, request::Request};

pub struct Route {
    pub role: Role,
    pub method: &'static str,
    /// It may have `{sale}` and one other parameter.
    pub path: &'static str,
    pub handler: for<'a> fn(&'a Request) -> LocalBoxFuture<'a, Result<Reply>>,
}

/// Who may call a route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Anyone,
    /// With a JWT from the shop.
    Buyer,
    /// With the admin token.
    Operator,
}

/// A route outside the API, whose handler takes only the request.
#[macro_export]
macro_rules! route {
    ($role:ident $method:ident $path:literal => $handler:path) => {
        $crate::Route {
            role: $crate::Role::$role,
            method: stringify!($method),
            path: $path,
            handler: |request| Box::pin($handler(request)),
        }
    };
}

macro_rules! is_given {
    () => {
        false
    };
    ($_:ty) => {
        true
    };
}

macro_rules! or_none {
    () => {
        &[]
    };
    ($list:expr) => {
        $list
    };
}

/// Makes a list of routes for each component, and `describe`, which writes them all into the OpenAPI file.
///
/// A handler is called with the request, then its query and its body if the route has them. A body is followed by the
/// most bytes that it may have and any read-only fields that it may carry, and a reply by its statuses.
macro_rules! table {
    ($($component:ident {$(
        #[doc = $summary:literal]
        $role:ident $method:ident $path:literal => $handler:path {
            $(query: $query:ty,)?
            $(body: $body:ty [$max_bytes:expr $(, $read_only:expr)?],)?
            $(optional_body: $optional_body:ty [$max_optional_bytes:expr],)?
            $(reply: $reply:ty [$($status:literal),+],)?
            $(text: $content_type:literal,)?
            $(empty: $empty_status:literal,)?
        }
    )*})*) => {
        $(pub static $component: &[Route] = &[$(Route {
            role: Role::$role,
            method: stringify!($method),
            path: $path,
            handler: |request| Box::pin(async {
                // What a caller adds to a change must never be passed over, since it may have been meant to narrow it.
                let is_change = stringify!($method) != "GET";
                if is_change && !$crate::route::is_given!($($query)?) {
                    request.query::<NoFields>()?;
                }
                if !$crate::route::is_given!($($body)? $($optional_body)?) {
                    request.refuse_fields(is_change).await?;
                }
                let reply: Reply<$($reply)?> = $handler(
                    request,
                    $(request.query::<$query>()?,)?
                    $(request.json::<$body>($max_bytes, $crate::route::or_none!($($read_only)?)).await?,)?
                    $(request.json_or_default::<$optional_body>($max_optional_bytes).await?,)?
                )
                .await?;
                Ok(reply.untyped())
            }),
        }),*];)*

        #[cfg(test)]
        fn describe(document: &mut $crate::openapi::Document) {
            $($(
                document.operation(Role::$role, stringify!($method), $path, $summary)
                    $(.query::<$query>())?
                    $(.body::<$body>(true))?
                    $(.body::<$optional_body>(false))?
                    $(.reply::<$reply>(&[$($status),+]))?
                    $(.text($content_type))?
                    $(.empty($empty_status))?;
            )*)*
        }
    };
}
pub(crate) use {is_given, or_none, table};
