//! Serves the operator's API.

platform::http_component!(api::routes::ADMIN);
