//! Shows sales, and buyers their orders.

platform::http_component!(api::routes::STOREFRONT);
