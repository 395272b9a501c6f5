//! The manifest's routes, which say what may be batched.

use anyhow::{Context, Result};
use tokio::sync::Semaphore;

use crate::manifest::HttpTrigger;

/// Batches under way for one route. So a route that is stuck takes no instance from another.
const SLOTS: usize = 6;

pub struct Route {
    pub number: usize,
    pub batch_path: http::Uri,
    /// Otherwise each request goes by itself, and may be large, slow or streamed.
    pub is_batched: bool,
    takes_payments: bool,
    pub slots: Semaphore,
}

pub struct Routes {
    all: Vec<Route>,
    numbers: matchit::Router<usize>,
    /// For a target that is no path, such as `*`.
    fallback: usize,
}

impl Route {
    /// Above any that the app takes on such a route.
    pub fn max_body_bytes(&self) -> usize {
        if self.is_batched { 8 << 10 } else { 4 << 20 }
    }
}

impl Routes {
    /// The batch routes are left out, so to clients they are pages that do not exist.
    pub fn of(triggers: &[HttpTrigger]) -> Result<Self> {
        let (mut all, mut numbers) = (Vec::new(), matchit::Router::new());
        for HttpTrigger { id, route, component } in
            triggers.iter().filter(|trigger| !trigger.route.starts_with(batch::PATH))
        {
            let in_braces =
                |segment: &str| segment.strip_prefix(':').map_or(segment.into(), |name| format!("{{{name}}}"));
            let (number, pattern) = (all.len(), route.split('/').map(in_braces).collect::<Vec<String>>().join("/"));
            let prefix = pattern.strip_suffix("/...");
            numbers.insert(prefix.unwrap_or(&pattern), number)?;
            prefix.map(|prefix| numbers.insert(format!("{prefix}/{{*rest}}"), number)).transpose()?;
            let is_batched = prefix.is_none() && pattern.contains("{sale}");
            all.push(Route {
                number,
                batch_path: format!("{}{component}", batch::PATH).parse()?,
                is_batched,
                takes_payments: id.starts_with("payments"),
                slots: Semaphore::new(SLOTS),
            });
        }
        let fallback = *numbers.at("").ok().context("the manifest has no route /...")?.value;
        Ok(Self { all, numbers, fallback })
    }

    /// Ends once each route for payments has had a slot free.
    pub async fn room_for_payments(&self) {
        for route in self.all.iter().filter(|route| route.takes_payments) {
            drop(route.slots.acquire().await);
        }
    }

    /// With the sale that the path names, or "".
    pub fn find<'a>(&self, path: &'a str) -> (&Route, &'a str) {
        match self.numbers.at(path.strip_suffix('/').unwrap_or(path)) {
            Ok(found) => (&self.all[*found.value], found.params.get("sale").unwrap_or_default()),
            Err(_) => (&self.all[self.fallback], ""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Manifest;

    #[test]
    fn the_crowds_routes_are_batched_and_exports_are_not() {
        let routes = Routes::of(&Manifest::read(None).unwrap().trigger.http).unwrap();
        for (path, expected) in [
            ("/api/sales/drop/tokens/", "token drop true"),
            ("/api/sales/drop/purchase/abc", "purchase drop true"),
            ("/api/sales/drop/orders/abc", "storefront drop true"),
            ("/api/admin/sales/drop/orders/abc/pay", "admin drop true"),
            ("/api/admin/sales/drop/orders", "admin drop false"),
            ("/api/admin/sales/drop/orders/abc", "admin drop false"),
            ("/api/admin/sales/drop/payments", "admin drop false"),
            ("/api/admin/sales", "admin  false"),
            ("/api/sales/drop/line/proof", "storefront  false"),
            ("/_batch/admin", "site  false"),
            ("/", "site  false"),
            ("*", "site  false"),
        ] {
            let (route, sale) = routes.find(path);
            assert_eq!(
                format!("{} {sale} {}", route.batch_path, route.is_batched),
                format!("/_batch/{expected}"),
                "{path}"
            );
        }
    }
}
