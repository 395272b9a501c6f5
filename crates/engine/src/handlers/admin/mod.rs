//! The operator's routes. The router has checked the admin token for all under /api/admin.

pub(super) mod bulk;
pub(super) mod events;
mod export;
mod metrics;
pub(super) mod orders;
pub(super) mod refunds;
mod sales;
pub(super) mod upkeep;

use super::Route;
use crate::routes;

pub static ADMIN: &[Route] = routes! {
    GET "/readyz" => upkeep::ready,
    POST "/api/admin/migrate" => upkeep::migrate,
    POST "/api/admin/drain" => upkeep::drain,
    GET "/api/admin/doctor" => upkeep::doctor,
    GET "/api/admin/metrics" => metrics::metrics,
    GET "/api/admin/sales" => sales::list,
    GET "/api/admin/sales/{sale}" => sales::show,
    PUT "/api/admin/sales/{sale}" => sales::put,
    GET "/api/admin/sales/{sale}/audit" => sales::audit,
    POST "/api/admin/sales/{sale}/rebuild" => sales::rebuild,
    GET "/api/admin/sales/{sale}/orders" => orders::list,
    POST "/api/admin/sales/{sale}/orders" => bulk::buy,
    GET "/api/admin/sales/{sale}/orders/{id}" => orders::show,
    POST "/api/admin/sales/{sale}/orders/{id}/pay" => orders::pay,
    POST "/api/admin/sales/{sale}/orders/{id}/cancel" => orders::cancel,
    GET "/api/admin/sales/{sale}/refunds" => refunds::list,
    POST "/api/admin/sales/{sale}/refunds/{id}/done" => refunds::done,
    GET "/api/admin/events" => events::list,
    POST "/api/admin/events/{id}/retry" => events::retry,
};
