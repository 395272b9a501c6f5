//! Checks on Redis and MySQL.

use super::Check;
use crate::{
    app::App,
    gate::{Info, catalogue},
    ledger::{self, Db, claims, migrations},
    problem::{Problem, Result},
    value::{Fields, values},
};

const MAX_CLOCK_OFFSET_MS: i64 = 1000;
const MAX_MEMORY_PERCENT: i64 = 90;

pub async fn redis(app: &App) -> Vec<Check> {
    let fix = "Start Redis, and check redis_url and redis_allow. The app's log has the cause.";
    examine_redis(app).await.unwrap_or_else(|problem| vec![unreachable(app, "redis", &problem, fix)])
}

pub async fn mysql(app: &'static App) -> Vec<Check> {
    let fix = "Start MySQL, and check mysql_url and mysql_allow. The app's log has the cause.";
    let examined = ledger::session_on_any_schema(app, examine_mysql).await;
    examined.unwrap_or_else(|problem| vec![unreachable(app, "mysql", &problem, fix)])
}

fn unreachable(app: &App, name: &'static str, problem: &Problem, fix: &str) -> Check {
    app.log("error", "failure", serde_json::json!({"during": "doctor", "cause": problem.facts.cause}));
    Check::new(name, false, "It cannot be reached or used.", fix)
}

async fn examine_redis(app: &App) -> Result<Vec<Check>> {
    let asked_ms = app.host.now_ms();
    let masters: Vec<Info> = app.redis.survey(app).await?;
    let text = |master: &Info, name: &str| master.get(name).cloned().unwrap_or_default();
    let number = |master: &Info, name: &str| text(master, name).parse::<i64>().unwrap_or(0);
    let offsets = masters.iter().map(|master| offset_ms(app, asked_ms, number(master, "server_time_usec") / 1000));
    let clock = clock("redis_clock", offsets.max().unwrap_or(0));
    let is_persistent = |master| text(master, "aof_enabled") == "1" && text(master, "aof_last_write_status") == "ok";
    let is_persistent = masters.iter().all(is_persistent);
    let evicting = masters.iter().map(|master| text(master, "maxmemory_policy")).find(|policy| policy != "noeviction");
    let used = |master| (number(master, "used_memory") * 100).checked_div(number(master, "maxmemory"));
    let used_percent = masters.iter().filter_map(used).max();
    let pulse = catalogue::ring(app, "").await?;
    let beating = |has_pulse| if has_pulse { "It is beating." } else { "There is none." };
    let start = |worker| format!("Run `deploy/run-worker spin up --component-id {worker}`, and read its log.");
    let mut checks = vec![
        Check::new("redis", true, format!("It answers. Masters: {}.", masters.len()), ""),
        Check::new(
            "redis_persistence",
            is_persistent,
            if is_persistent {
                "The append-only file is on."
            } else {
                "A restart would lose the claims still pending."
            },
            "Set `appendonly yes` in redis.conf, and see that its disk has room.",
        ),
        Check::new(
            "redis_eviction",
            evicting.is_none(),
            format!("The policy is {}.", evicting.as_deref().unwrap_or("noeviction")),
            "Set `maxmemory-policy noeviction` in redis.conf, so that no claim is dropped to make room.",
        ),
        Check::new(
            "redis_memory",
            used_percent.is_none_or(|percent| percent < MAX_MEMORY_PERCENT),
            used_percent.map_or("No limit is set.".into(), |percent| format!("{percent}% of the limit is in use.")),
            "Raise `maxmemory`. Allow 400 bytes for each order.",
        ),
        clock,
        Check::new("drain_heartbeat", pulse.drain, beating(pulse.drain), start("drain")),
        Check::new("notify_heartbeat", pulse.notify, beating(pulse.notify), start("notify")),
    ];
    checks.retain(|check| app.host.runs_workers() || !check.name.ends_with("_heartbeat"));
    Ok(checks)
}

async fn examine_mysql(db: &Db) -> Result<Vec<Check>> {
    let asked_ms = db.app.host.now_ms();
    let offset_ms = offset_ms(db.app, asked_ms, db.now_ms().await?);
    let variables =
        "SELECT CAST(@@innodb_flush_log_at_trx_commit AS SIGNED), CAST(IF(@@log_bin, @@sync_binlog, 1) AS SIGNED)";
    let read = |row: &mut Fields| Ok((row.read::<i64>()?, row.read::<i64>()?));
    let is_durable = db.query(variables, values![], read).await? == [(1, 1)];
    let schema = migrations::check(db).await;
    let mut checks = vec![
        Check::new("mysql", true, "It answers.", ""),
        Check::new(
            "mysql_durability",
            is_durable,
            if is_durable { "Each commit is synced to disk." } else { "A power cut could lose confirmed orders." },
            "Set `innodb_flush_log_at_trx_commit = 1` and `sync_binlog = 1`.",
        ),
        clock("mysql_clock", offset_ms),
    ];
    if let Err(problem) = schema {
        checks.push(Check::new("migrations", false, "The schema is not this app's.", problem.detail));
        return Ok(checks);
    }
    checks.push(Check::new("migrations", true, format!("The schema is at version {}.", migrations::LATEST), ""));
    let parked = claims::parked_count(db).await?;
    let fix = "Read them in each sale's audit, then delete their rows from stampede_parked.";
    checks.push(Check::new("parked_claims", parked == 0, format!("Claims that could not be read: {parked}."), fix));
    Ok(checks)
}

/// How far a store's clock was from any moment between the question and now.
fn offset_ms(app: &App, asked_ms: i64, store_ms: i64) -> i64 {
    (asked_ms - store_ms).max(store_ms - app.host.now_ms()).max(0)
}

fn clock(name: &'static str, offset_ms: i64) -> Check {
    let detail = format!("It is {offset_ms} ms from the app's.");
    Check::new(name, offset_ms <= MAX_CLOCK_OFFSET_MS, detail, "Run NTP on the machines of the app and of the store.")
}
