//! Hands out secret purchase URLs.

platform::http_component!(api::routes::TOKEN);
