//! Every design side by side: with stock for all, and with a hundred buyers for each unit.

use anyhow::Result;
use harness::nginx::Nginx;

use crate::{
    crowd::{Crowd, MINIMAL},
    load::{Latencies, Load, Target},
    report::{chart, row, table, whole},
    rig::Rig,
    rivals::{self, BASELINES, CLASSICS, Run},
    usage::{self, Usage},
};

pub const BUYERS: usize = 100_000;
const SCARCE_STOCK: usize = 1000;
/// The designs that commit each order by itself would otherwise take minutes.
const SLOW_BUYERS: usize = 10_000;
const SLOW_SECONDS: u64 = 10;

#[derive(Default, clap::Args)]
pub struct Chosen {
    /// Runs only the rows whose names end in one of these, such as Stampede,bulk,floor.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

impl Chosen {
    fn has(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|end| name.to_lowercase().ends_with(&end.trim().to_lowercase()))
    }

    pub fn has_baseline(&self) -> bool {
        BASELINES.iter().any(|name| self.has(name))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Minimal,
    WithBody,
    WithTokenStep,
    Bulk,
}

pub async fn plenty(rig: &Rig, buyers: usize, chosen: &Chosen) -> Result<()> {
    let columns = ["Design", "Committed/s", "Wins/s", "Refusals/s", "p50 / p99 ms", "Confirmed, ms", "MiB", "Audit"];
    table("Stock for every buyer", &columns);
    let (mut rates, mut costs) = (Vec::new(), Vec::new());
    let mut show = |name: &str, run: &Run, wins: usize, confirmation: &Latencies| {
        let rate = |count: usize| whole(count as f64 / run.measured.seconds);
        let committed = if name == "floor" { wins as f64 } else { run.verdict.orders as f64 } / run.seconds;
        let shown = if name == "floor" { "-".into() } else { whole(committed) };
        let (replies, memory) = (run.measured.latencies.summary(), whole(run.memory_mib));
        row(&[
            name,
            &shown,
            &rate(wins),
            &rate(run.measured.count(400..500)),
            &replies,
            &confirmation.summary(),
            &memory,
            &judge(run),
        ]);
        rates.push((name.to_owned(), committed));
        costs.push([vec![name.to_owned()], run.usage.for_each_of(wins)].concat());
    };
    for (name, way) in [
        ("Stampede", Way::Minimal),
        ("Stampede, replies with a body", Way::WithBody),
        ("Stampede, with the token step", Way::WithTokenStep),
        ("Stampede, bulk", Way::Bulk),
    ] {
        if chosen.has(name) {
            let (run, confirmation) = stampede(rig, way, buyers).await?;
            show(name, &run, buyers, &confirmation);
        }
    }
    for name in BASELINES.into_iter().chain(CLASSICS).filter(|name| chosen.has(name)) {
        let load = if ["nginx-batch", "floor"].contains(&name) {
            Load::of(buyers)
        } else {
            Load::of(SLOW_BUYERS).within(SLOW_SECONDS)
        };
        let run = rivals::run(rig, name, load.visits, load).await?;
        show(name, &run, run.measured.count(200..300), &Latencies::default());
    }

    table("Microseconds of processor time for each order", &[&["Design"], &usage::COLUMNS[..]].concat());
    costs.iter().for_each(|cells| row(&cells.iter().map(String::as_str).collect::<Vec<_>>()));
    if !chosen.only.is_empty() {
        return Ok(());
    }

    let rate = |name: &str| rates.iter().find(|(known, _)| known == name).map_or(f64::NAN, |(_, rate)| *rate);
    let usual = BASELINES[..3].iter().map(|name| rate(name)).fold(0.0, f64::max);
    println!(
        "\nStampede is {:.1} times nginx-queue, {:.1} times the best usual design,",
        rate("Stampede") / rate("nginx-queue"),
        rate("Stampede") / usual
    );
    println!(
        "and {:.0}% of the floor. Bulk is {:.2} times nginx-batch.",
        rate("Stampede") / rate("floor") * 100.0,
        rate("Stampede, bulk") / rate("nginx-batch")
    );
    rates.retain(|(name, _)| name != "floor");
    rates.sort_by(|one, other| other.1.total_cmp(&one.1));
    chart("Orders committed to MySQL a second, one hot item", &rates)
}

async fn stampede(rig: &Rig, way: Way, buyers: usize) -> Result<(Run, Latencies)> {
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", 2 * buyers).await;
    let (signed_in, load) = (crowd.sign_in(0..buyers), Load::of(buyers));
    let requests = match way {
        Way::Minimal => crowd.with_tokens(0..buyers, MINIMAL).await?,
        Way::WithBody => crowd.with_tokens(0..buyers, "").await?,
        Way::Bulk => crowd.bulk(0..buyers),
        Way::WithTokenStep => Vec::new(),
    };
    let rush = async {
        match way {
            Way::WithTokenStep => crowd.rush(load, &signed_in).await,
            Way::Bulk => Load::of(requests.len()).over(2).send(&app.target, &requests).await,
            Way::Minimal | Way::WithBody => load.send(&app.target, &requests).await,
        }
    };
    let before = Usage::so_far(rig, &app.processes).await;
    let (measured, confirmation) = crowd.with_probes(rush).await;
    let (measured, orders) = (measured.all_ok()?, buyers + confirmation.0.len());
    app.committed(&sale, orders).await?;
    let run = Run::end(rig, &app.processes, measured, &before).await;
    Ok((Run { verdict: app.audit(&sale, orders).await?, ..run }, confirmation))
}

pub async fn scarcity(rig: &Rig, chosen: &Chosen) -> Result<()> {
    let columns = ["Design", "Buyers answered", "Seconds", "Answers/s", "Orders", "p50 / p99 ms", "Audit"];
    table("100,000 buyers for 1,000 units, for at most 10 s", &columns);
    let show = |name: &str, run: &Run| {
        let Run { measured, verdict, .. } = run;
        let (answered, seconds, rate) =
            (whole(measured.count(..) as f64), format!("{:.2}", measured.seconds), whole(measured.per_second()));
        row(&[
            name,
            &answered,
            &seconds,
            &rate,
            &whole(verdict.orders as f64),
            &measured.latencies.summary(),
            &judge(run),
        ]);
    };
    let load = Load::of(BUYERS).within(SLOW_SECONDS);
    for (name, has_nginx) in
        [("Stampede behind nginx", true), ("Stampede alone", false)].into_iter().filter(|(name, _)| chosen.has(name))
    {
        let app = rig.stampede(|_| {}).await?;
        let (sale, crowd) = app.open_sale("drop", SCARCE_STOCK).await;
        let nginx = Nginx::start(rig.folder.path(), &app.api.ports).await?;
        let crowd: Crowd = if has_nginx { crowd.aimed_at(Target::local(nginx.port)) } else { crowd };
        let measured = crowd.rush(load, &crowd.sign_in(0..BUYERS)).await;
        let run = Run::end(rig, &app.processes, measured, &Usage::default()).await;
        show(name, &Run { verdict: app.audit(&sale, SCARCE_STOCK).await?, ..run });
    }
    for name in BASELINES.into_iter().chain(CLASSICS).filter(|name| chosen.has(name)) {
        show(name, &rivals::run(rig, name, SCARCE_STOCK, load).await?);
    }
    Ok(())
}

fn judge(Run { measured, verdict, .. }: &Run) -> String {
    let failed = measured.count(..200) + measured.count(500..);
    let faults =
        [(verdict.oversold, "oversold"), (verdict.repeated_buyers, "buyers twice"), (failed as i64, "requests failed")];
    let faults: Vec<_> =
        faults.iter().filter(|(count, _)| *count > 0).map(|(count, fault)| format!("{count} {fault}")).collect();
    if faults.is_empty() { "clean".into() } else { faults.join(", ") }
}
