//! Serves the pages.

platform::http_component!(pages::SITE);
