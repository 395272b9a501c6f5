//! The drain: once rung, it keeps ticking.

use std::{cell::RefCell, collections::HashMap, mem};

use futures::future::{join, join_all};
use serde_json::json;

use super::{
    reconcile::Progress,
    sweep::sweep,
    tend::{Handover, Tended, tend},
};
use crate::{
    app::App,
    gate::{
        Gate,
        catalogue::{self, Worker},
    },
    problem::{Code, Result},
};

const SWEEP_PAUSE_MS: i64 = 1000;
/// Claims gather for this long, so that one commit serves many.
const TICK_MS: i64 = 30;
/// After two slow ticks the drain rests for as long as a tick took: larger batches cost a busy machine less.
const MAX_REST_MS: i64 = 50;
/// A sale is watched for this long after its last work, and its buyers ring no bell meanwhile.
const WARM_MS: i64 = 1000;
const PAUSE_AFTER_FAILURE_MS: i64 = 250;

struct Drain {
    app: &'static App,
    owner: String,
    agenda: RefCell<HashMap<String, Plan>>,
}

#[derive(Default)]
struct Plan {
    /// When to look at the ledger even if the gate has no claims.
    chores_at_ms: Option<i64>,
    warm_until_ms: i64,
    resting_until_ms: i64,
    handover: Option<Handover>,
}

pub async fn run(app: &'static App) {
    let drain = Drain::new(app);
    app.log("info", "drain_started", json!({}));
    join(drain.keep_sweeping(), drain.keep_ticking()).await;
}

/// For hosts without the Redis trigger: works on the sales that have asked, and with `sweeps` on all that need it,
/// until none does or `budget_ms` has passed. Gives whether work is left.
pub(crate) async fn round(app: &'static App, sweeps: bool, budget_ms: i64) -> Result<bool> {
    let (drain, deadline_ms) = (Drain::new(app), app.host.now_ms() + budget_ms);
    if sweeps {
        drain.sweep(0).await?;
    }
    drain.hear_bells().await?;
    let mut outcome = Ok(Progress::More);
    while matches!(outcome, Ok(Progress::More)) && app.host.now_ms() < deadline_ms {
        outcome = drain.tick().await;
    }
    let leave = async |(sale, plan): (String, Plan)| {
        if let Some(handover) = plan.handover
            && let Err(problem) = handover.committed.copy_to_gate(app).await
        {
            app.log_failure("updating the gate", &problem);
        }
        drain.release(&sale).await;
    };
    join_all(drain.agenda.take().into_iter().map(leave)).await;
    Ok(outcome? == Progress::More)
}

impl Drain {
    fn new(app: &'static App) -> Self {
        Self { app, owner: app.random_hex(), agenda: RefCell::default() }
    }

    async fn keep_sweeping(&self) {
        loop {
            // The heartbeat follows a sweep, so that a drain which cannot work makes way for another.
            let swept = async {
                self.sweep(SWEEP_PAUSE_MS).await?;
                catalogue::beat(self.app, Worker::Drain).await
            };
            let swept = swept.await.inspect_err(|problem| self.app.log_failure("sweep", problem));
            self.app.host.sleep(if swept.is_ok() { SWEEP_PAUSE_MS } else { PAUSE_AFTER_FAILURE_MS }).await;
        }
    }

    async fn keep_ticking(&self) {
        let mut earlier_took_ms = 0;
        loop {
            let started_ms = self.app.host.now_ms();
            let heard = self.hear_bells().await;
            let ticked = self.tick().await;
            if let Err(problem) = heard.and(ticked.clone()) {
                self.app.log_failure("drain", &problem);
            }
            if !matches!(ticked, Ok(Progress::More)) {
                let took_ms = (self.app.host.now_ms() - started_ms).max(0);
                let rest_ms = mem::replace(&mut earlier_took_ms, took_ms).min(took_ms).min(MAX_REST_MS);
                self.app.host.sleep(rest_ms.max(TICK_MS - took_ms)).await;
            }
        }
    }

    async fn sweep(&self, horizon_ms: i64) -> Result<()> {
        sweep(self.app, horizon_ms).await?.into_iter().for_each(|(sale, in_ms)| self.plan_chores(sale, in_ms));
        Ok(())
    }

    async fn hear_bells(&self) -> Result<()> {
        catalogue::take_wanted(self.app).await?.into_iter().for_each(|sale| self.plan_chores(sale, 0));
        Ok(())
    }

    fn plan_chores(&self, sale: String, in_ms: i64) {
        let at_ms = self.app.host.now_ms() + in_ms;
        let mut agenda = self.agenda.borrow_mut();
        let planned = &mut agenda.entry(sale).or_default().chores_at_ms;
        *planned = Some(planned.map_or(at_ms, |planned_ms| planned_ms.min(at_ms)));
    }

    /// One step for each sale on the agenda. A failure is reported only when no other sale has more to do.
    async fn tick(&self) -> Result<Progress> {
        let now_ms = self.app.host.now_ms();
        let mut ready = Vec::new();
        for (sale, plan) in self.agenda.borrow_mut().iter_mut().filter(|(_, plan)| plan.resting_until_ms <= now_ms) {
            ready.push((sale.clone(), plan.chores_at_ms.take_if(|at_ms| *at_ms <= now_ms).is_some()));
        }
        let outcomes = join_all(ready.iter().map(|(sale, has_chores)| self.step(sale, *has_chores))).await;
        if outcomes.iter().any(|outcome| matches!(outcome, Ok(Progress::More))) {
            return Ok(Progress::More);
        }
        outcomes.into_iter().try_fold(Progress::Done, |_, outcome| outcome)
    }

    async fn step(&self, sale: &str, has_chores: bool) -> Result<Progress> {
        let mut handover = self.agenda.borrow_mut().get_mut(sale).and_then(|plan| plan.handover.take());
        let tended = tend(self.app, &self.owner, sale, has_chores, &mut handover).await;
        let now_ms = self.app.host.now_ms();
        let stays = {
            let mut agenda = self.agenda.borrow_mut();
            let plan = agenda.entry(sale.into()).or_default();
            plan.handover = handover;
            match &tended {
                Ok(Tended::Worked(Progress::More)) => {
                    (plan.warm_until_ms, plan.chores_at_ms) = (now_ms + WARM_MS, Some(now_ms))
                }
                Ok(Tended::Worked(Progress::Done)) => plan.warm_until_ms = now_ms + WARM_MS,
                Ok(Tended::Idle) => {}
                Ok(Tended::Leased) => *plan = Plan::default(),
                Err(problem) if problem.code == Code::SaleNotFound => *plan = Plan::default(),
                Err(_) => (plan.resting_until_ms, plan.chores_at_ms) = (now_ms + PAUSE_AFTER_FAILURE_MS, Some(now_ms)),
            }
            let stays = plan.chores_at_ms.is_some() || plan.warm_until_ms > now_ms;
            if !stays {
                agenda.remove(sale);
            }
            stays
        };
        // Another drain may do better with a sale on which this one fails.
        if !stays || tended.is_err() {
            self.release(sale).await;
        }
        Ok(if let Tended::Worked(progress) = tended? { progress } else { Progress::Done })
    }

    /// A claim that came under the lease rang no bell, so one is rung for it.
    async fn release(&self, sale: &str) {
        let gate = Gate { app: self.app, sale };
        match gate.release(&self.owner).await {
            Ok(true) => gate.ring().await,
            Ok(false) => {}
            Err(problem) => self.app.log_failure("releasing a lease", &problem),
        }
    }
}
