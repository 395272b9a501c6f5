//! Serves the operator's API.

platform::http_component!(engine::handlers::ADMIN);
