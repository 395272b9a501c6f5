//! The drain: once rung, it runs one loop for each sale that has work, so that no sale waits for another.

use std::{cell::RefCell, collections::HashMap};

use domain::problem::{Code, Result};
use futures::{
    StreamExt,
    channel::mpsc::{self, UnboundedSender},
    future::{join_all, join4},
};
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

/// A sale whose row is locked keeps one of them waiting. MySQL may see twice as many while they are being renewed.
const MYSQL_CONNECTIONS: usize = 6;
const SWEEP_PAUSE_MS: i64 = 1000;
/// How often the bell is heard, and a quiet sale is looked at.
const QUIET_PAUSE_MS: i64 = 30;
/// A loop rests for as long as its step took, within these bounds: larger commits cost a busy machine less.
const MIN_REST_MS: i64 = 4;
const MAX_REST_MS: i64 = 40;
/// A sale is watched for this long after its last work, and its buyers ring no bell meanwhile.
const WARM_MS: i64 = 1000;
const PAUSE_AFTER_FAILURE_MS: i64 = 250;

struct Drain<'a> {
    engine: &'a Engine,
    owner: String,
    /// A single round has none.
    watch: Option<&'a Watch>,
    agenda: RefCell<HashMap<String, Plan>>,
    /// Told of each sale that comes onto the agenda, to start its loop.
    newcomers: Option<UnboundedSender<String>>,
}

#[derive(Default)]
struct Plan {
    /// When to look at the ledger even if the gate has no claims.
    reads_ledger_at_ms: Option<i64>,
    warm_until_ms: i64,
    overlap: Option<Overlap>,
}

struct Step {
    outcome: Result<Outcome>,
    /// Whether the sale is still on the agenda.
    stays: bool,
}

pub async fn run(engine: &Engine) {
    engine.ledger.allow_connections(MYSQL_CONNECTIONS);
    let (watch, (newcomers, to_start)) = (Watch::new(engine), mpsc::unbounded());
    let drain = Drain { watch: Some(&watch), newcomers: Some(newcomers), ..Drain::new(engine) };
    engine.host.log("info", "drain_started", json!({}));
    let loops = to_start.for_each_concurrent(None, |sale| drain.keep_writing(sale));
    join4(drain.keep_sweeping(&watch), drain.keep_watching(&watch), drain.keep_listening(), loops).await;
}

/// For hosts without the Redis trigger: works on the sales that have asked, and with `sweeps` on all that need it,
/// until none does or `budget_ms` has passed. Gives whether work is left.
///
/// Calls block on such hosts, so the sales take a step each in turn. A failure is reported when no sale has more to do.
pub async fn round(engine: &Engine, sweeps: bool, budget_ms: i64) -> Result<bool> {
    let (drain, deadline_ms) = (Drain::new(engine), engine.host.steady_ms() + budget_ms);
    if sweeps {
        drain.sweep(0).await?;
    }
    drain.hear_bells().await?;
    let (mut busy, mut failure): (Vec<String>, _) = (drain.agenda.borrow().keys().cloned().collect(), None);
    while !busy.is_empty() && engine.host.steady_ms() < deadline_ms {
        let mut steps = join_all(busy.iter().map(|sale| drain.step(sale))).await.into_iter();
        busy.retain(|_| {
            let outcome = steps.next().expect("each sale took a step").outcome;
            outcome.map_err(|problem| failure = Some(problem)) == Ok(Outcome::Worked(Progress::More))
        });
    }
    let leave = async |(sale, plan): (String, Plan)| {
        if let Some(overlap) = plan.overlap
            && let Err(problem) = overlap.written.publish(engine).await
        {
            engine.host.log_failure("updating the gate", &problem);
        }
        drain.release(&sale).await;
    };
    join_all(drain.agenda.take().into_iter().map(leave)).await;
    failure.filter(|_| busy.is_empty()).map_or(Ok(!busy.is_empty()), Err)
}

impl<'a> Drain<'a> {
    fn new(engine: &'a Engine) -> Self {
        Self { engine, owner: engine.host.random_hex(), watch: None, agenda: RefCell::default(), newcomers: None }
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

    async fn keep_listening(&self) {
        loop {
            if let Err(problem) = self.hear_bells().await {
                self.engine.host.log_failure("drain", &problem);
            }
            self.engine.host.sleep(QUIET_PAUSE_MS).await;
        }
    }

    async fn keep_writing(&self, sale: String) {
        let (host, mut rest_ms) = (self.engine.host, 0);
        loop {
            let began_ms = host.steady_ms();
            let Step { outcome, stays } = self.step(&sale).await;
            rest_ms = match outcome.inspect_err(|problem| host.log_failure("drain", problem)) {
                _ if !stays => return,
                Ok(Outcome::Worked(Progress::More)) => continue,
                Ok(Outcome::Worked(Progress::Done)) => (host.steady_ms() - began_ms).clamp(MIN_REST_MS, MAX_REST_MS),
                Ok(_) => (rest_ms * 3 / 2).clamp(MIN_REST_MS, QUIET_PAUSE_MS),
                Err(_) => PAUSE_AFTER_FAILURE_MS,
            };
            host.sleep(rest_ms).await;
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
        if let Some(newcomers) = self.newcomers.as_ref().filter(|_| !agenda.contains_key(&sale)) {
            newcomers.unbounded_send(sale.clone()).expect("the loops run for as long as the drain");
        }
        let planned = &mut agenda.entry(sale).or_default().reads_ledger_at_ms;
        *planned = Some(planned.map_or(at_ms, |planned_ms| planned_ms.min(at_ms)));
    }

    async fn step(&self, sale: &str) -> Step {
        let began_ms = self.engine.host.steady_ms();
        let (reads_ledger, mut overlap) = self.agenda.borrow_mut().get_mut(sale).map_or_default(|plan| {
            (plan.reads_ledger_at_ms.take_if(|at_ms| *at_ms <= began_ms).is_some(), plan.overlap.take())
        });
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
                Err(_) => plan.reads_ledger_at_ms = Some(now_ms),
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
        Step { outcome, stays }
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
