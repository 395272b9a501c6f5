//! Every design side by side, with stock for all.

use anyhow::Result;
use crowd::load::Load;
use harness::app::App;

use crate::{
    journey,
    report::{chart, row, table, whole},
    rig::Rig,
    rivals::{self, BASELINES, CLASSICS, FLOOR},
    rounds::{ROUNDS, Rounds},
    run::Run,
    usage::{self, Usage},
};

pub const BUYERS: usize = 100_000;
/// The designs that commit each order by itself would otherwise take minutes.
const SLOW_BUYERS: usize = 10_000;
pub const SLOW_SECONDS: u64 = 10;
/// Probes take their share of the machine, and the rivals have none, so they are few.
const PROBE_PAUSE_MS: u64 = 100;

const JOURNEY: &str = "Stampede, journey";
const KEPT_JOURNEY: &str = "Stampede, journey on one connection";
const PURCHASES: &str = "Stampede, purchases";
const PAYMENTS: &str = "Stampede, payments";
const WITHOUT_FRONT: &str = "Stampede, purchases on plain Spin";
pub const WITH_TOKEN_STEP: &str = "Stampede, token and purchase";
pub const BULK: &str = "Stampede, bulk";
const YARDSTICK: &str = "nginx-batch";

pub async fn race(rig: &Rig, buyers: usize, rounds: &Rounds) -> Result<()> {
    let compared = [JOURNEY, PURCHASES, PAYMENTS, BULK, YARDSTICK];
    let names = [&compared[..4], &[KEPT_JOURNEY, WITH_TOKEN_STEP, WITHOUT_FRONT], &BASELINES, &CLASSICS].concat();
    let run = async |name: &str| match name {
        JOURNEY | KEPT_JOURNEY => journey::whole(rig, buyers / 2, name == JOURNEY).await,
        PAYMENTS => journey::payments(rig, buyers / 2).await,
        PURCHASES | WITH_TOKEN_STEP | BULK => stampede(rig, name, buyers, |_| {}).await,
        WITHOUT_FRONT => stampede(rig, name, buyers, |app| app.has_front = false).await,
        YARDSTICK | FLOOR => rivals::run(rig, name, buyers, Load::of(buyers)).await,
        _ => rivals::run(rig, name, SLOW_BUYERS, Load::of(SLOW_BUYERS).within(SLOW_SECONDS)).await,
    };
    let runs = rounds.run(&names, (&compared, ROUNDS), Run::order_rate, run).await?;
    show(&runs);

    let mut rates: Vec<_> = runs.iter().map(|(name, run)| (*name, run.order_rate())).collect();
    if let Some((_, yardstick)) = rates.iter().find(|(name, _)| *name == YARDSTICK) {
        table("Beside nginx-batch's purchases", &["Work", "Ratio"]);
        for (name, rate) in rates.iter().filter(|(name, _)| name.starts_with("Stampede")) {
            row(&[name, &format!("{:.2}", rate / yardstick)]);
        }
    }
    if runs.len() < names.len() {
        return Ok(());
    }
    rates.retain(|(name, _)| *name != FLOOR);
    rates.sort_by(|one, other| other.1.total_cmp(&one.1));
    chart("Committed to MySQL a second, one hot item", &rates)
}

pub fn show(runs: &[(&str, Run)]) {
    let columns = ["Design", "Committed/s", "Wins/s", "Refusals/s", "p50 / p99 ms", "Confirmed, ms", "MiB", "Audit"];
    table("Stock for every buyer", &columns);
    for (name, run) in runs {
        let rate = |count: usize| whole(count as f64 / run.measured.seconds);
        row(&[
            name,
            &if *name == FLOOR { "-".into() } else { whole(run.order_rate()) },
            &rate(run.wins),
            &rate(run.measured.count(400..500)),
            &run.measured.latencies.summary(),
            &run.confirmation.summary(),
            &whole(run.memory_mib),
            &run.judgement(),
        ]);
    }
    table("Microseconds of processor time for each order", &[&["Design"], &usage::COLUMNS[..]].concat());
    for (name, run) in runs {
        let costs = run.usage.for_each_of(run.wins);
        row(&[*name].into_iter().chain(costs.iter().map(String::as_str)).collect::<Vec<_>>());
    }
}

pub async fn stampede(rig: &Rig, way: &str, buyers: usize, adjust: impl FnOnce(&mut App)) -> Result<Run> {
    let app = rig.stampede(adjust).await?;
    let (sale, crowd) = app.open_sale("drop", 2 * buyers).await;
    let (signed_in, load) = (crowd.sign_in(0..buyers), Load::of(buyers));
    let requests = match way {
        WITH_TOKEN_STEP => Vec::new(),
        BULK => crowd.bulk(0..buyers),
        _ => crowd.with_tokens(0..buyers, "").await?,
    };
    let rush = async {
        match way {
            WITH_TOKEN_STEP => crowd.rush(load, &signed_in).await,
            BULK => Load::of(requests.len()).over(2).send(&app.target, &requests).await,
            _ => load.send(&app.target, &requests).await,
        }
    };
    let before = Usage::so_far(rig, &app.processes).await;
    let (measured, confirmation) = crowd.with_probes(PROBE_PAUSE_MS, rush).await;
    let (measured, wins) = (measured.all_ok()?, buyers + confirmation.0.len());
    app.committed(&sale, wins).await?;
    let run = Run::end(rig, &app.processes, measured, &before).await;
    Ok(Run { verdict: Some(app.audit(&sale, wins).await?), wins, confirmation, ..run })
}
