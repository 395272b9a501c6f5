//! Turns a purchase into a claim at the gate.

platform::http_component!(api::routes::PURCHASE);
