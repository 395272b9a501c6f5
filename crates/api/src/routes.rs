//! Every route of the API, by the component that serves it. The router and docs/openapi.json are made from this table.

use domain::{order::OrderView, sale::Settings};
use ledger::{Restock, events::Delivery, refunds::Refund};
use work::{audit::Audit, doctor::Diagnosis};

use crate::{
    answers::Answers,
    handlers::{bulk, buying, edits, events, holds, line, metrics, orders, refunds, sales, storefront, system},
    input::NoFields,
    merge_patch::SettingsPatch,
    paging::{Page, PageQuery},
    reply::Reply,
    route::{Role, Route, table},
    sale_view::{OperatorsView, PublicView, READ_ONLY},
};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

table! {
    TOKEN {
        /// Get a purchase URL, valid for 120 s
        Buyer POST "/api/sales/{sale}/tokens" => buying::token {
            reply: buying::Grant [201],
        }
    }

    PURCHASE {
        /// Buy. A repeat gives 200 and the same order. With `Prefer: return=minimal` there is no body
        Buyer POST "/api/sales/{sale}/purchase/{token}" => buying::purchase {
            optional_body: buying::Choice [4 * KIB],
            reply: OrderView [200, 202],
        }
    }

    STOREFRONT {
        /// List the public sales
        Anyone GET "/api/sales" => storefront::sales {
            query: PageQuery,
            reply: Page<PublicView> [200],
        }
        /// Read a sale's state and stock
        Anyone GET "/api/sales/{sale}" => storefront::sale {
            reply: PublicView [200],
        }
        /// List the buyer's orders
        Buyer GET "/api/sales/{sale}/orders" => storefront::orders {
            query: PageQuery,
            reply: Page<OrderView> [200],
        }
        /// Read one of the buyer's orders
        Buyer GET "/api/sales/{sale}/orders/{id}" => storefront::order {
            reply: OrderView [200],
        }
        /// Give up an unpaid hold
        Buyer POST "/api/sales/{sale}/orders/{id}/cancel" => storefront::cancel {
            reply: OrderView [200],
        }
        /// Join the line, once
        Buyer POST "/api/sales/{sale}/line" => line::join {
            reply: line::PlaceView [200, 201],
        }
        /// Read the buyer's place
        Buyer GET "/api/sales/{sale}/line" => line::place {
            reply: line::PlaceView [200],
        }
        /// Read what proves the line's order
        Anyone GET "/api/sales/{sale}/line/proof" => line::proof {
            query: PageQuery,
            reply: line::Proof [200],
        }
        /// Read this document
        Anyone GET "/api/openapi.json" => storefront::openapi {
            reply: serde_json::Value [200],
        }
        /// Learn how buyers sign in
        Anyone GET "/api/sign-in" => storefront::sign_in {
            reply: storefront::SignIn [200],
        }
        /// Sign in to the demo sale, if guests are allowed
        Anyone POST "/api/guests" => storefront::guest {
            reply: storefront::Guest [201],
        }
    }

    ADMIN {
        /// Check that Redis answers and the app is set up
        Anyone GET "/readyz" => system::ready {
            text: "text/plain",
        }
        /// Bring the schema up to date
        Operator POST "/api/admin/migrate" => system::migrate {
            reply: system::Migrated [200],
        }
        /// Do one bounded round of background work
        Operator POST "/api/admin/drain" => system::drain {
            reply: system::Round [200],
        }
        /// Check the set-up
        Operator GET "/api/admin/doctor" => system::doctor {
            reply: Diagnosis [200],
        }
        /// Read the metrics
        Operator GET "/api/admin/metrics" => metrics::metrics {
            text: "application/openmetrics-text",
        }
        /// List all sales
        Operator GET "/api/admin/sales" => sales::list {
            query: PageQuery,
            reply: Page<OperatorsView> [200],
        }
        /// Read a sale's settings and counts. The ETag names the settings
        Operator GET "/api/admin/sales/{sale}" => sales::show {
            reply: OperatorsView [200],
        }
        /// Create or replace a sale. It honours If-Match, and If-None-Match: *
        Operator PUT "/api/admin/sales/{sale}" => edits::put {
            body: Settings [2 * MIB, READ_ONLY],
            reply: OperatorsView [200, 201],
        }
        /// Change some of a sale's settings. It honours If-Match
        Operator PATCH "/api/admin/sales/{sale}" => edits::patch {
            body: SettingsPatch [2 * MIB],
            reply: OperatorsView [200],
        }
        /// Delete a sale with all that it holds
        Operator DELETE "/api/admin/sales/{sale}" => edits::delete {
            query: edits::RemovalQuery,
            empty: 204,
        }
        /// Add to an item's stock, once for each key
        Operator POST "/api/admin/sales/{sale}/restock" => edits::restock {
            body: Restock [4 * KIB],
            reply: OperatorsView [200],
        }
        /// Account for every unit
        Operator GET "/api/admin/sales/{sale}/audit" => sales::audit {
            reply: Audit [200],
        }
        /// Rebuild the gate from the ledger
        Operator POST "/api/admin/sales/{sale}/rebuild" => sales::rebuild {
            reply: OperatorsView [200],
        }
        /// List or export orders
        Operator GET "/api/admin/sales/{sale}/orders" => orders::list {
            query: orders::OrderQuery,
            reply: Page<OrderView> [200],
            text: "text/csv",
        }
        /// Buy for up to 1,000 buyers
        Operator POST "/api/admin/sales/{sale}/orders" => bulk::buy {
            body: bulk::Bulk [4 * MIB],
            reply: Answers [200],
        }
        /// Read an order, even a pending one
        Operator GET "/api/admin/sales/{sale}/orders/{id}" => orders::show {
            reply: OrderView [200],
        }
        /// Report a payment
        Operator POST "/api/admin/sales/{sale}/orders/{id}/pay" => holds::pay {
            body: holds::Payment [4 * KIB],
            reply: OrderView [200],
        }
        /// Report up to 1,000 payments
        Operator POST "/api/admin/sales/{sale}/payments" => holds::pay_all {
            body: holds::Payments [2 * MIB],
            reply: Answers [200],
        }
        /// Move the end of a hold, or revive an expired one whose units are free
        Operator POST "/api/admin/sales/{sale}/orders/{id}/extend" => holds::extend {
            body: holds::Extension [4 * KIB],
            reply: OrderView [200],
        }
        /// Cancel an order
        Operator POST "/api/admin/sales/{sale}/orders/{id}/cancel" => holds::cancel {
            reply: OrderView [200],
        }
        /// List refunds
        Operator GET "/api/admin/sales/{sale}/refunds" => refunds::list {
            query: refunds::RefundQuery,
            reply: Page<Refund> [200],
        }
        /// Mark a refund as made
        Operator POST "/api/admin/sales/{sale}/refunds/{id}/done" => refunds::done {
            reply: Refund [200],
        }
        /// List webhook deliveries
        Operator GET "/api/admin/events" => events::list {
            query: events::EventQuery,
            reply: Page<Delivery> [200],
        }
        /// Send a webhook again
        Operator POST "/api/admin/events/{id}/retry" => events::retry {
            reply: Delivery [200],
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;
    use crate::openapi::Document;

    #[test]
    fn the_served_document_is_the_tables() {
        let mut document = Document::new();
        describe(&mut document);
        let (path, written) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json"), format!("{:#}\n", document.finish()));
        if env::var_os("UPDATE_OPENAPI").is_some() {
            fs::write(path, &written).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == written,
            "docs/openapi.json has drifted: run UPDATE_OPENAPI=1 ./dev test unit"
        );
    }

    #[test]
    fn the_operators_routes_are_those_under_api_admin() {
        for route in [TOKEN, PURCHASE, STOREFRONT, ADMIN].into_iter().flatten() {
            assert_eq!(route.role == Role::Operator, route.path.starts_with("/api/admin/"), "{}", route.path);
        }
    }
}
