//! What the shop is told, how it is signed, and when it is sent again.

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::Sha256;

use crate::time::{SECOND_MS, Time};

pub const TYPES: [&str; 8] = [
    "order.confirmed",
    "order.rejected",
    "order.paid",
    "order.extended",
    "order.expired",
    "order.cancelled",
    "refund.due",
    "line.turn",
];

/// The pause after each failed attempt: about three days in all. The sixth attempt comes after one minute.
const RETRY_PAUSES_S: [i64; 18] =
    [1, 4, 10, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 14_400, 28_800, 43_200, 43_200, 57_600, 57_600];

pub struct Event {
    pub kind: String,
    pub body: String,
}

impl Event {
    pub fn new(kind: &str, now_ms: i64, data: impl Serialize) -> Self {
        let body = serde_json::json!({"type": kind, "timestamp": Time(now_ms), "data": data});
        Self { kind: kind.into(), body: body.to_string() }
    }
}

/// `None` means that it is time to give up.
pub fn retry_pause_ms(failed_attempts: i64) -> Option<i64> {
    RETRY_PAUSES_S.get(usize::try_from(failed_attempts - 1).ok()?).map(|seconds| seconds * SECOND_MS)
}

/// Signs as the Standard Webhooks specification says.
pub struct Signer(Hmac<Sha256>);

impl Signer {
    pub const SECRET_RULE: &str = "must be whsec_ followed by the base64 of at least 24 random bytes";

    pub fn new(secret: &str) -> Option<Self> {
        let key =
            STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok().filter(|key| key.len() >= 24)?;
        Hmac::new_from_slice(&key).ok().map(Self)
    }

    pub fn signature(&self, id: &str, timestamp_s: i64, body: &str) -> String {
        let tag = self.0.clone().chain_update(format!("{id}.{timestamp_s}.{body}")).finalize().into_bytes();
        format!("v1,{}", STANDARD.encode(tag))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::DAY_MS;

    #[test]
    fn retries_slow_down_and_end_after_about_three_days() {
        let pauses: Vec<i64> = (1..).map_while(retry_pause_ms).collect();
        assert!(pauses.is_sorted());
        assert!((pauses.iter().sum::<i64>() - 3 * DAY_MS).abs() < DAY_MS / 24);
    }

    #[test]
    fn a_signature_has_its_known_value() {
        let signer = Signer::new("whsec_a2tra2tra2tra2tra2tra2tra2tra2tr").unwrap();
        assert_eq!(signer.signature("evt_1", 1_813_320_000, "{}"), "v1,9moUaLx9q6Itoc6LAgopvT9ngcR8soyQzxeFOag/xjk=");
    }

    #[test]
    fn a_weak_secret_signs_nothing() {
        for secret in ["", "whsec_", "whsec_c2hvcnQ=", "whsec_not base64 though it is certainly long enough"] {
            assert!(Signer::new(secret).is_none(), "{secret}");
        }
    }
}
