//! Makes calls to a store that has just failed fail at once.

use std::cell::Cell;

use crate::host::Host;

#[derive(Default)]
pub struct Breaker {
    /// Zero while the store is well.
    retry_at_ms: Cell<i64>,
}

impl Breaker {
    /// Trying a hung store costs a request its whole deadline, so it is tried less often than one that refuses.
    const REST_AFTER_TIMEOUT_MS: i64 = 2000;
    const REST_AFTER_REFUSAL_MS: i64 = 200;

    /// After a rest this lets one caller through, who must then report what happened.
    pub fn allows(&self, host: &Host) -> bool {
        match self.retry_at_ms.get() {
            0 => true,
            retry_at_ms if host.steady_ms() < retry_at_ms => false,
            _ => {
                self.report_timeout(host);
                true
            }
        }
    }

    pub fn report_success(&self) {
        self.retry_at_ms.set(0);
    }

    pub fn report_timeout(&self, host: &Host) {
        self.retry_at_ms.set(host.steady_ms() + Self::REST_AFTER_TIMEOUT_MS);
    }

    pub fn report_refusal(&self, host: &Host) {
        self.retry_at_ms.set(host.steady_ms() + Self::REST_AFTER_REFUSAL_MS);
    }
}
