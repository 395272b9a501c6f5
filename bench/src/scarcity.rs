//! Every design side by side, with a hundred buyers for each unit.

use anyhow::Result;
use crowd::load::{Load, Target};
use harness::nginx::Nginx;

use crate::{
    race::{BUYERS, SLOW_SECONDS},
    report::{row, table, whole},
    rig::Rig,
    rivals::{self, BASELINES, CLASSICS},
    rounds::{ROUNDS, Rounds},
    run::Run,
    usage::Usage,
};

const STOCK: usize = 1000;
const BEHIND_NGINX: &str = "Stampede behind nginx";
const ALONE: &str = "Stampede alone";

pub async fn scarcity(rig: &Rig, rounds: &Rounds) -> Result<()> {
    let (names, load) =
        ([&[ALONE, BEHIND_NGINX][..], &BASELINES, &CLASSICS].concat(), Load::of(BUYERS).within(SLOW_SECONDS));
    let run = async |name: &str| match name {
        BEHIND_NGINX | ALONE => stampede(rig, name == BEHIND_NGINX, load).await,
        _ => rivals::run(rig, name, STOCK, load).await,
    };
    let runs = rounds
        .run(&names, (&[ALONE, BEHIND_NGINX, "nginx-batch"], ROUNDS), |run| run.measured.per_second(), run)
        .await?;

    let columns =
        ["Design", "Buyers answered", "Seconds", "Last win, s", "Answers/s", "Orders", "p50 / p99 ms", "Audit"];
    table("100,000 buyers for 1,000 units, for at most 10 s", &columns);
    for (name, run @ Run { measured, verdict, .. }) in &runs {
        row(&[
            name,
            &whole(measured.count(..) as f64),
            &format!("{:.2}", measured.seconds),
            &format!("{:.2}", measured.last_success_seconds),
            &whole(measured.per_second()),
            &verdict.as_ref().map_or("-".into(), |verdict| whole(verdict.orders as f64)),
            &measured.latencies.summary(),
            &run.judgement(),
        ]);
    }
    Ok(())
}

async fn stampede(rig: &Rig, has_nginx: bool, load: Load) -> Result<Run> {
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", STOCK).await;
    let nginx = Nginx::start(rig.folder.path(), &app.api.ports).await?;
    let crowd = if has_nginx { crowd.aimed_at(Target::local(nginx.port)) } else { crowd };
    let (buyers, before) = (crowd.sign_in(0..BUYERS), Usage::so_far(rig, &app.processes).await);
    let run = Run::end(rig, &app.processes, crowd.rush(load, &buyers).await, &before).await;
    Ok(Run { verdict: Some(app.audit(&sale, STOCK).await?), ..run })
}
