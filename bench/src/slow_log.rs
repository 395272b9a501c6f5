//! How long Redis was held up by one call.

use anyhow::Result;

use crate::rig::Rig;

pub async fn reset_slow_log(rig: &Rig) -> Result<()> {
    rig.redis.ask::<()>(&["CONFIG", "SET", "slowlog-log-slower-than", "500", "slowlog-max-len", "20000"]).await?;
    Ok(rig.redis.ask(&["SLOWLOG", "RESET"]).await?)
}

/// By the clock, so it includes any time for which the system ran something else.
pub async fn longest_call_ms(rig: &Rig) -> Result<String> {
    let calls: Vec<Vec<harness::redis_server::Value>> = rig.redis.ask(&["SLOWLOG", "GET", "-1"]).await?;
    let micros =
        calls.iter().map(|call| if let harness::redis_server::Value::Int(micros) = call[2] { micros } else { 0 });
    Ok(micros.max().map_or("under 0.5".into(), |micros| format!("{:.1}", micros as f64 / 1000.0)))
}
