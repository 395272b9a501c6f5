//! Every design side by side, with stock for all.

use anyhow::Result;
use harness::app::App;

use crate::{
    crowd::MINIMAL,
    load::Load,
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

const PLAIN: &str = "Stampede";
const WITH_BODY: &str = "Stampede, replies with a body";
pub const WITH_TOKEN_STEP: &str = "Stampede, with the token step";
pub const BULK: &str = "Stampede, bulk";

pub async fn race(rig: &Rig, buyers: usize, rounds: &Rounds) -> Result<()> {
    let names = [&[PLAIN, WITH_BODY, WITH_TOKEN_STEP, BULK][..], &BASELINES, &CLASSICS].concat();
    let run = async |name: &str| match name {
        PLAIN | WITH_BODY | WITH_TOKEN_STEP | BULK => stampede(rig, name, buyers, |_| {}).await,
        "nginx-batch" | FLOOR => rivals::run(rig, name, buyers, Load::of(buyers)).await,
        _ => rivals::run(rig, name, SLOW_BUYERS, Load::of(SLOW_BUYERS).within(SLOW_SECONDS)).await,
    };
    let runs =
        rounds.run(&names, (&[&[PLAIN, BULK, FLOOR][..], &BASELINES].concat(), ROUNDS), Run::order_rate, run).await?;
    show(&runs);
    if runs.len() < names.len() {
        return Ok(());
    }

    let mut rates: Vec<_> = runs.iter().map(|(name, run)| (*name, run.order_rate())).collect();
    let rate = |name: &str| rates.iter().find(|(known, _)| *known == name).map_or(f64::NAN, |(_, rate)| *rate);
    let usual = BASELINES[..3].iter().map(|name| rate(name)).fold(0.0, f64::max);
    println!(
        "\nStampede is {:.1} times nginx-queue, {:.1} times the best usual design,",
        rate(PLAIN) / rate("nginx-queue"),
        rate(PLAIN) / usual
    );
    let (of_floor, of_batch) = (rate(PLAIN) / rate(FLOOR) * 100.0, rate(BULK) / rate("nginx-batch"));
    println!("and {of_floor:.0}% of the floor. Bulk is {of_batch:.2} times nginx-batch.");
    rates.retain(|(name, _)| *name != FLOOR);
    rates.sort_by(|one, other| other.1.total_cmp(&one.1));
    chart("Orders committed to MySQL a second, one hot item", &rates)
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
            &run.memory_mib.iter().map(|mib| whole(*mib)).collect::<Vec<_>>().join(" + "),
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
        _ => crowd.with_tokens(0..buyers, if way == WITH_BODY { "" } else { MINIMAL }).await?,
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
