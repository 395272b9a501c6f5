//! Checks on Redis and MySQL.

use domain::problem::{Code, Problem, Result};
use futures::future::join_all;
use gate::Readiness;
use ledger::{Session, parked, sales, schema};

use super::check::Check;
use crate::engine::Engine;

const MAX_CLOCK_OFFSET_MS: i64 = 1000;
const MAX_MEMORY_PERCENT: i64 = 90;

pub async fn redis(engine: &Engine) -> Vec<Check> {
    let fix = "Start Redis, and check redis_url and redis_allow. The app's log has the cause.";
    examine_redis(engine).await.unwrap_or_else(|problem| vec![unreachable(engine, "redis", &problem, fix)])
}

pub async fn mysql(engine: &Engine) -> Vec<Check> {
    let fix = "Start MySQL, and check mysql_url and mysql_allow. The app's log has the cause.";
    let examined = engine.ledger.session_on_any_schema(async |db| examine_mysql(engine, db).await).await;
    examined.unwrap_or_else(|problem| vec![unreachable(engine, "mysql", &problem, fix)])
}

fn unreachable(engine: &Engine, name: &'static str, problem: &Problem, fix: &str) -> Check {
    engine.host.log("error", "failure", serde_json::json!({"during": "doctor", "cause": problem.facts.cause}));
    let is_explained = problem.detail != Problem::from(Code::Unavailable).detail;
    Check::new(name, false, if is_explained { &problem.detail } else { "It cannot be reached or used." }, fix)
}

async fn examine_redis(engine: &Engine) -> Result<Vec<Check>> {
    let asked_ms = engine.host.now_ms();
    let masters = engine.gates.health_of_masters().await?;
    let offsets = masters.iter().map(|master| offset_ms(engine, asked_ms, master.now_ms));
    let clock = clock("redis_clock", offsets.max().unwrap_or(0));
    let is_persistent = masters.iter().all(|master| master.has_append_only_file);
    let evicting = masters.iter().map(|master| &*master.eviction_policy).find(|policy| *policy != "noeviction");
    let used_percent = masters.iter().filter_map(|master| master.memory_used_percent).max();
    let Readiness { drain_is_up, notify_is_up, .. } = engine.gates.bell.ring(None).await?;
    let beating = |is_up| if is_up { "It is beating." } else { "There is none." };
    let start = |worker| format!("Run `stampede serve`, which starts {worker}, and read its log.");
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
            format!("The policy is {}.", evicting.unwrap_or("noeviction")),
            "Set `maxmemory-policy noeviction` in redis.conf, so that no claim is dropped to make room.",
        ),
        Check::new(
            "redis_memory",
            used_percent.is_none_or(|percent| percent < MAX_MEMORY_PERCENT),
            used_percent.map_or("No limit is set.".into(), |percent| format!("{percent}% of the limit is in use.")),
            "Raise `maxmemory`. Allow 400 bytes for each order.",
        ),
        clock,
        Check::new("drain_heartbeat", drain_is_up, beating(drain_is_up), start("drain")),
        Check::new("notify_heartbeat", notify_is_up, beating(notify_is_up), start("notify")),
    ];
    checks.retain(|check| engine.host.runs_workers() || !check.name.ends_with("_heartbeat"));
    Ok(checks)
}

async fn examine_mysql(engine: &Engine, db: &Session) -> Result<Vec<Check>> {
    let asked_ms = engine.host.now_ms();
    let offset_ms = offset_ms(engine, asked_ms, db.now_ms().await?);
    let is_durable = db.is_durable().await?;
    let schema = schema::check(db).await;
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
    checks.push(Check::new("migrations", true, format!("The schema is at version {}.", schema::LATEST), ""));
    checks.push(one_master(engine, db).await?);
    let parked = parked::count(db).await?;
    let fix = "Read them in each sale's audit, then delete their rows from stampede_parked.";
    checks.push(Check::new("parked_claims", parked == 0, format!("Claims that could not be read: {parked}."), fix));
    Ok(checks)
}

/// The side that has lost a gate sees that in Redis. The other sees it ask.
async fn one_master(engine: &Engine, db: &Session) -> Result<Check> {
    let summaries = sales::summaries(db).await?;
    let is_split = async |sale: &sales::Summary| {
        sale.is_contested
            || engine.gates.of(&sale.id).inspect(0, None).await.is_ok_and(|gate| gate.is_superseded(sale.epoch))
    };
    let split = join_all(summaries.iter().map(is_split)).await.into_iter().filter(|is_split| *is_split).count();
    let fix = "Two Redis servers act as master. Make one a replica of the other, and give every process one redis_url.";
    Ok(Check::new("one_redis_master", split == 0, format!("Sales with a gate on two servers: {split}."), fix))
}

/// How far a store's clock was from any moment between the question and now.
fn offset_ms(engine: &Engine, asked_ms: i64, store_ms: i64) -> i64 {
    (asked_ms - store_ms).max(store_ms - engine.host.now_ms()).max(0)
}

fn clock(name: &'static str, offset_ms: i64) -> Check {
    let detail = format!("It is {offset_ms} ms from the app's.");
    Check::new(name, offset_ms <= MAX_CLOCK_OFFSET_MS, detail, "Run NTP on the machines of the app and of the store.")
}
