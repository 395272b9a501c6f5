//! Serves every route, and does the background work as well.

platform_portable::http_component!();
