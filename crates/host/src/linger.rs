//! When a request should wait for others to share its call.
//!
//! Slow calls among many requests mean a busy machine or a costly call. Then a wait no longer than a call pays off.

use std::cell::Cell;

const RECENT_MS: i64 = 100;
const SLOW_MS: i64 = 2;
const MAX_PAUSE_MS: i64 = 10;

#[derive(Default)]
pub struct Linger {
    /// Two calls, so that one hiccup slows nobody else.
    took_ms: Cell<[i64; 2]>,
    had_company_ms: Cell<i64>,
}

impl Linger {
    pub fn pause_ms(&self, now_ms: i64) -> Option<i64> {
        let [earlier_ms, last_ms] = self.took_ms.get();
        let pause_ms = earlier_ms.min(last_ms).min(MAX_PAUSE_MS);
        (pause_ms >= SLOW_MS && self.has_company(now_ms)).then_some(pause_ms)
    }

    pub fn has_company(&self, now_ms: i64) -> bool {
        now_ms - self.had_company_ms.get() < RECENT_MS
    }

    pub fn note_call(&self, began_ms: i64, ended_ms: i64, has_company: bool) {
        self.took_ms.update(|[_, last_ms]| [last_ms, ended_ms - began_ms]);
        if has_company {
            self.had_company_ms.set(ended_ms);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_needs_two_slow_calls_and_recent_company() {
        let linger = Linger::default();
        let pause_after = |began_ms, ended_ms, has_company| {
            linger.note_call(began_ms, ended_ms, has_company);
            linger.pause_ms(ended_ms)
        };
        assert_eq!(pause_after(1000, 1006, true), None);
        assert_eq!(pause_after(1006, 1010, false), Some(4));
        assert_eq!(pause_after(1010, 1011, true), None);
        assert_eq!(pause_after(1011, 1800, true), None);
        assert_eq!(pause_after(1800, 1899, false), Some(MAX_PAUSE_MS));
        assert_eq!(pause_after(1899, 1905, false), None);
    }
}
