//! Hands out secret purchase URLs.

platform::http_component!(engine::handlers::TOKEN);
