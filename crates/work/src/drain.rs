//! The drain: once rung, it keeps ticking.

use std::{cell::RefCell, collections::HashMap, mem};

use domain::problem::{Code, Result};
use futures::future::{join_all, join3};
use gate::Worker;
use serde_json::json;

use crate::{
    drain_step::{self, Outcome, Overlap},
    engine::Engine,
    proofreading::proofread,
    reconcile::Progress,
    sweep::{Swept, sweep},
    watch::{self, Watch},
};

const SWEEP_PAUSE_MS: i64 = 1000;
/// Claims gather for this long, so that one commit serves many.
const TICK_MS: i64 = 30;
/// After two slow ticks the drain rests for as long as a tick took: larger batches cost a busy machine less.
const MAX_REST_MS: i64 = 50;
/// A sale is watched for this long after its last work, and its buyers ring no bell meanwhile.
const WARM_MS: i64 = 1000;
const PAUSE_AFTER_FAILURE_MS: i64 = 250;

struct Drain<'a> {
    engine: &'a Engine,
    owner: String,
    /// A single round has none.
    watch: Option<&'a Watch>,
    agenda: RefCell<HashMap<String, Plan>>,
}

#[derive(Default)]
struct Plan {
    /// When to look at the ledger even if the gate has no claims.
    reads_ledger_at_ms: Option<i64>,
    warm_until_ms: i64,
    resting_until_ms: i64,
    overlap: Option<Overlap>,
}

pub async fn run(engine: &Engine) {
    let watch = Watch::new(engine);
    let drain = Drain::new(engine, Some(&watch));
    engine.host.log("info", "drain_started", json!({}));
    join3(drain.keep_sweeping(&watch), drain.keep_watching(&watch), drain.keep_ticking()).await;
}

/// For hosts without the Redis trigger: works on the sales that have asked, and with `sweeps` on all that need it,
/// until none does or `budget_ms` has passed. Gives whether work is left.
pub async fn round(engine: &Engine, sweeps: bool, budget_ms: i64) -> Result<bool> {
    let (drain, deadline_ms) = (Drain::new(engine, None), engine.host.steady_ms() + budget_ms);
    if sweeps {
        drain.sweep(0).await?;
    }
    drain.hear_bells().await?;
    let mut outcome = Ok(Progress::More);
    while matches!(outcome, Ok(Progress::More)) && engine.host.steady_ms() < deadline_ms {
        outcome = drain.tick().await;
    }
    let leave = async |(sale, plan): (String, Plan)| {
        if let Some(overlap) = plan.overlap
            && let Err(problem) = overlap.committed.copy_to_gate(engine).await
        {
            engine.host.log_failure("updating the gate", &problem);
        }
        drain.release(&sale).await;
    };
    join_all(drain.agenda.take().into_iter().map(leave)).await;
    Ok(outcome? == Progress::More)
}

impl<'a> Drain<'a> {
    fn new(engine: &'a Engine, watch: Option<&'a Watch>) -> Self {
        Self { engine, watch, owner: engine.host.random_hex(), agenda: RefCell::default() }
    }

    async fn keep_sweeping(&self, watch: &Watch) {
        loop {
            // The heartbeat follows a sweep, so that a drain which cannot reach the stores or HTTP makes way for another.
            let swept = async {
                self.sweep(SWEEP_PAUSE_MS).await?;
                if watch.reaches_http() { self.engine.gates.bell.beat(Worker::Drain).await } else { Ok(()) }
            };
            let swept = swept.await.inspect_err(|problem| self.engine.host.log_failure("sweep", problem));
            self.engine.host.sleep(if swept.is_ok() { SWEEP_PAUSE_MS } else { PAUSE_AFTER_FAILURE_MS }).await;
        }
    }

    async fn keep_watching(&self, watch: &Watch) {
        loop {
            match watch.look(self.engine).await {
                Ok(due) => due.into_iter().for_each(|sale| self.plan_reading(sale, 0)),
                Err(problem) => self.engine.host.log_failure("watch", &problem),
            }
            self.engine.host.sleep(watch::PAUSE_MS).await;
        }
    }

    async fn keep_ticking(&self) {
        let mut earlier_took_ms = 0;
        loop {
            let started_ms = self.engine.host.steady_ms();
            let heard = self.hear_bells().await;
            let ticked = self.tick().await;
            if let Err(problem) = heard.and(ticked.clone()) {
                self.engine.host.log_failure("drain", &problem);
            }
            if !matches!(ticked, Ok(Progress::More)) {
                let took_ms = self.engine.host.steady_ms() - started_ms;
                let rest_ms = mem::replace(&mut earlier_took_ms, took_ms).min(took_ms).min(MAX_REST_MS);
                self.engine.host.sleep(rest_ms.max(TICK_MS - took_ms)).await;
            }
        }
    }

    async fn sweep(&self, horizon_ms: i64) -> Result<()> {
        let Swept { due, to_proofread } = sweep(self.engine, horizon_ms).await?;
        for (sale, in_ms) in due {
            self.plan_reading(sale, in_ms);
        }
        let sampled = self.engine.host.random() as usize % to_proofread.len().max(1);
        for (index, sale) in to_proofread.iter().enumerate() {
            if let Err(problem) = proofread(self.engine, sale, index == sampled).await {
                self.engine.host.log_failure("proofreading", &problem);
            }
        }
        Ok(())
    }

    async fn hear_bells(&self) -> Result<()> {
        self.engine.gates.bell.take_wanted().await?.into_iter().for_each(|sale| self.plan_reading(sale, 0));
        Ok(())
    }

    fn plan_reading(&self, sale: String, in_ms: i64) {
        let at_ms = self.engine.host.steady_ms() + in_ms;
        let mut agenda = self.agenda.borrow_mut();
        let planned = &mut agenda.entry(sale).or_default().reads_ledger_at_ms;
        *planned = Some(planned.map_or(at_ms, |planned_ms| planned_ms.min(at_ms)));
    }

    /// One step for each sale on the agenda. A failure is reported only when no other sale has more to do.
    async fn tick(&self) -> Result<Progress> {
        let now_ms = self.engine.host.steady_ms();
        let mut ready = Vec::new();
        for (sale, plan) in self.agenda.borrow_mut().iter_mut().filter(|(_, plan)| plan.resting_until_ms <= now_ms) {
            ready.push((sale.clone(), plan.reads_ledger_at_ms.take_if(|at_ms| *at_ms <= now_ms).is_some()));
        }
        let outcomes = join_all(ready.iter().map(|(sale, reads_ledger)| self.step(sale, *reads_ledger))).await;
        if outcomes.iter().any(|outcome| matches!(outcome, Ok(Progress::More))) {
            return Ok(Progress::More);
        }
        outcomes.into_iter().try_fold(Progress::Done, |_, outcome| outcome)
    }

    async fn step(&self, sale: &str, reads_ledger: bool) -> Result<Progress> {
        let mut overlap = self.agenda.borrow_mut().get_mut(sale).and_then(|plan| plan.overlap.take());
        let outcome = drain_step::take(self.engine, &self.owner, sale, reads_ledger, self.watch, &mut overlap).await;
        let now_ms = self.engine.host.steady_ms();
        let stays = {
            let mut agenda = self.agenda.borrow_mut();
            let plan = agenda.entry(sale.into()).or_default();
            plan.overlap = overlap;
            match &outcome {
                Ok(Outcome::Worked(Progress::More)) => {
                    (plan.warm_until_ms, plan.reads_ledger_at_ms) = (now_ms + WARM_MS, Some(now_ms))
                }
                Ok(Outcome::Worked(Progress::Done)) => plan.warm_until_ms = now_ms + WARM_MS,
                // The sweep finds the hold again, and so does that of a drain which can tell that it has ended.
                Ok(Outcome::Waiting) if self.watch.is_some_and(|watch| !watch.reaches_http()) => {
                    *plan = Plan::default()
                }
                Ok(Outcome::Waiting) => {
                    (plan.warm_until_ms, plan.reads_ledger_at_ms) =
                        (now_ms + WARM_MS, Some(now_ms + watch::PAUSE_MS / 2))
                }
                Ok(Outcome::Idle) => {}
                Ok(Outcome::Leased) => *plan = Plan::default(),
                Err(problem) if problem.code == Code::SaleNotFound => *plan = Plan::default(),
                Err(_) => {
                    (plan.resting_until_ms, plan.reads_ledger_at_ms) = (now_ms + PAUSE_AFTER_FAILURE_MS, Some(now_ms))
                }
            }
            let stays = plan.reads_ledger_at_ms.is_some() || plan.warm_until_ms > now_ms;
            if !stays {
                agenda.remove(sale);
            }
            stays
        };
        // Another drain may do better with a sale on which this one fails.
        if !stays || outcome.is_err() {
            self.release(sale).await;
        }
        Ok(if let Outcome::Worked(progress) = outcome? { progress } else { Progress::Done })
    }

    /// A claim that came under the lease rang no bell, so one is rung for it.
    async fn release(&self, sale: &str) {
        let gate = self.engine.gates.of(sale);
        match gate.release(&self.owner).await {
            Ok(true) => gate.ring().await,
            Ok(false) => {}
            Err(problem) => self.engine.host.log_failure("releasing a lease", &problem),
        }
    }
}
