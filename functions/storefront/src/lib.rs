//! Shows sales, and buyers their orders.

platform::http_component!(engine::handlers::STOREFRONT);
