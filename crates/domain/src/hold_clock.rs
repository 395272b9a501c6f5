//! A sale's holds stand still while no payment can be taken.

use crate::time::SECOND_MS;

/// A drain attends a sale with live holds several times within this, so a longer silence is an outage.
pub const SILENCE_MS: i64 = 2 * SECOND_MS;
/// After an outage, the time that a shop has to repeat a report before any hold ends.
pub const RETRY_MS: i64 = 3 * SECOND_MS;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HoldClock {
    /// When the sale was last seen able to take a payment. `None` while no drain watches it.
    pub attended_ms: Option<i64>,
    /// The length of all outages so far. Holds' ends are stored less this, so that an outage rewrites no order.
    pub deferred_ms: i64,
    /// The end of the last outage.
    pub recovered_ms: i64,
}

impl HoldClock {
    /// The outage that ends now, less what has been counted. `failing_for_ms` is the age of a failure that was seen.
    ///
    /// A clock that steps forward looks like a silence, and so ends no hold either.
    pub fn outage_ms(&self, now_ms: i64, failing_for_ms: Option<i64>) -> i64 {
        let since_recovery_ms = self.since_recovery_ms(now_ms);
        let silence_ms = self.attended_ms.map(|attended_ms| (now_ms - attended_ms).min(since_recovery_ms));
        let silence_ms = silence_ms.filter(|silence_ms| *silence_ms > SILENCE_MS);
        match silence_ms.max(failing_for_ms).map(|outage_ms| outage_ms.max(0)) {
            // The shop has not had its time to repeat a report, so the last outage goes on.
            Some(outage_ms) if since_recovery_ms - outage_ms < RETRY_MS => since_recovery_ms,
            outage_ms => outage_ms.unwrap_or(0),
        }
    }

    pub fn defer(&mut self, outage_ms: i64, now_ms: i64) {
        (self.deferred_ms, self.recovered_ms) = (self.deferred_ms + outage_ms, now_ms);
    }

    /// Holds that have ended by this time may expire. Payments were last known to be taken `unseen_ms` ago.
    pub fn expiry_ms(&self, now_ms: i64, unseen_ms: i64) -> i64 {
        now_ms - unseen_ms.max(if self.since_recovery_ms(now_ms) < RETRY_MS { RETRY_MS } else { 0 })
    }

    /// A recovery in the future is from before the clock stepped back.
    fn since_recovery_ms(&self, now_ms: i64) -> i64 {
        if self.recovered_ms > now_ms { i64::MAX } else { now_ms - self.recovered_ms }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const START_MS: i64 = 1_800_000_000_000;

    #[test]
    fn without_a_drain_only_a_failure_is_an_outage() {
        let clock = HoldClock::default();
        assert_eq!([None, Some(700)].map(|failing_ms| clock.outage_ms(START_MS, failing_ms)), [0, 700]);
    }

    #[test]
    fn reports_that_keep_failing_make_one_outage() {
        let mut clock = HoldClock::default();
        for now_ms in (START_MS..=START_MS + 10_000).step_by(1000) {
            clock.defer(clock.outage_ms(now_ms, Some(10)), now_ms);
        }
        assert_eq!(clock.deferred_ms, 10_010);
        assert_eq!(clock.outage_ms(START_MS + 10_010 + RETRY_MS, Some(10)), 10);
    }

    #[test]
    fn an_outage_counts_once_whoever_saw_it() {
        let mut clock = HoldClock { attended_ms: Some(START_MS), ..HoldClock::default() };
        assert_eq!(clock.outage_ms(START_MS + 9000, Some(8000)), 9000);
        clock.defer(9000, START_MS + 9000);
        assert_eq!([None, Some(8100)].map(|failing_ms| clock.outage_ms(START_MS + 9100, failing_ms)), [0, 100]);
        assert_eq!(clock.outage_ms(START_MS - 300_000, Some(500)), 500);
    }

    proptest! {
        #[test]
        fn a_hold_gets_its_whole_time_and_a_retry_after_each_outage(
            hold_ms in 1..20_000_i64, gaps_ms in prop::collection::vec(prop_oneof![1..SILENCE_MS, 1..60_000_i64], 1..40),
        ) {
            let mut clock = HoldClock { attended_ms: Some(START_MS), ..HoldClock::default() };
            let (mut now_ms, mut served_ms, mut served_since_outage_ms) = (START_MS, 0, RETRY_MS);
            for gap_ms in gaps_ms {
                now_ms += gap_ms;
                match clock.outage_ms(now_ms, None) {
                    0 => (served_ms, served_since_outage_ms) = (served_ms + gap_ms, served_since_outage_ms + gap_ms),
                    outage_ms => {
                        let given_back_ms = if served_since_outage_ms < RETRY_MS { served_since_outage_ms } else { 0 };
                        prop_assert!(outage_ms == gap_ms + given_back_ms && gap_ms > SILENCE_MS);
                        served_ms -= given_back_ms;
                        clock.defer(outage_ms, now_ms);
                        served_since_outage_ms = 0;
                    }
                }
                clock.attended_ms = Some(now_ms);
                let expires = START_MS + hold_ms + clock.deferred_ms <= clock.expiry_ms(now_ms, 0);
                let may_retry = served_since_outage_ms < RETRY_MS && served_ms < hold_ms + RETRY_MS;
                prop_assert_eq!(expires, served_ms >= hold_ms && !may_retry);
            }
        }
    }
}
