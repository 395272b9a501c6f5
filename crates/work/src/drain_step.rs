//! One bounded piece of the drain's work on one sale.

use domain::problem::Result;
use futures::future::{OptionFuture, join3};
use gate::{Inspection, Listing, Phase};
use ledger::{
    Contest, LockedSale, Operations,
    attendance::{Service, Witness},
    sales::Sale,
};
use serde_json::json;

use crate::{
    engine::Engine,
    reconcile::{self, MESSAGES_PER_COMMIT, Progress},
    watch::Watch,
    writer::{self, Written},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// Another drain has the lease.
    Leased,
    Idle,
    /// A hold is overdue, but it is not yet known that payments were taken up to its end.
    Waiting,
    Worked(Progress),
}

/// What one step leaves to the next while messages pile up.
pub struct Overlap {
    pub written: Written,
    next: Inspection,
}

/// Unless `reads_ledger`, a gate with no messages costs no query. A single round has no `watch`.
///
/// While MySQL takes a full run of messages, the gate copies the run before it and gives the one after it.
pub async fn take(
    engine: &Engine,
    owner: &str,
    sale: &str,
    reads_ledger: bool,
    watch: Option<&Watch>,
    overlap: &mut Option<Overlap>,
) -> Result<Outcome> {
    let gate = engine.gates.of(sale);
    let (earlier, inspection) = match overlap.take() {
        Some(Overlap { written, next }) => (Some(written), next),
        None => match gate.lease(owner, MESSAGES_PER_COMMIT, None).await? {
            None => return Ok(Outcome::Leased),
            Some(inspection) if inspection.messages.is_empty() && !reads_ledger => return Ok(Outcome::Idle),
            Some(inspection) => (None, inspection),
        },
    };

    let (epoch, last_if_full) =
        (inspection.epoch, inspection.messages.get(MESSAGES_PER_COMMIT - 1).map(|last| last.id));
    let failing_since_ms = inspection.failing_since_ms;
    let (worked, published, next) = join3(
        engine.ledger.session(async |db| work(engine, LockedSale::lock(db, sale).await?, inspection, watch).await),
        OptionFuture::from(earlier.as_ref().map(|written| written.publish(engine))),
        OptionFuture::from(last_if_full.map(|last| gate.lease(owner, MESSAGES_PER_COMMIT, Some(last)))),
    )
    .await;
    let (gate_keeps_up, (outcome, written)) = (published.transpose()? != Some(Progress::More), worked?);
    let Some(written) = written else { return Ok(outcome) };
    if let Some(since_ms) = failing_since_ms {
        gate.forget_failure(since_ms).await?;
    }
    // A message's id in one epoch's stream says nothing of another's.
    let follows_on = |next: &Inspection| gate_keeps_up && next.epoch == epoch && !next.messages.is_empty();
    if let Some(mut next) = next.and_then(Result::ok).flatten().filter(follows_on) {
        next.failing_since_ms.take_if(|since_ms| Some(*since_ms) == failing_since_ms);
        *overlap = Some(Overlap { written, next });
    } else if written.publish(engine).await? == Progress::More {
        return Ok(Outcome::Worked(Progress::More));
    }
    Ok(outcome)
}

async fn work(
    engine: &Engine,
    locked: LockedSale<'_>,
    inspection: Inspection,
    watch: Option<&Watch>,
) -> Result<(Outcome, Option<Written>)> {
    let (sale, now_ms) = (&locked.sale, locked.now_ms);
    if sale.retire_ms.is_none() {
        return Ok((Outcome::Worked(Progress::Done), None));
    }
    if !inspection.follows(sale.epoch, sale.version) || inspection.phase != Phase::Open {
        return reconcile::step(engine, locked).await.map(|_| (Outcome::Worked(Progress::More), None));
    }
    let failing_for_ms = inspection.failing_since_ms.map(|since_ms| inspection.now_ms - since_ms);
    let single_round = Service { witness: Witness::Round, ..Service::default() };
    let service = Service { failing_for_ms, ..watch.map_or(single_round, |watch| watch.service(engine)) };
    // A payment may have failed while this step waited for the lock.
    if sale.has_holds_due(now_ms, service.unseen_ms)
        && engine.gates.of(&sale.id).inspect(0, None).await?.failing_since_ms != inspection.failing_since_ms
    {
        return Ok((Outcome::Worked(Progress::More), None));
    }
    let has_outage = service.failing_for_ms.is_some() || sale.outage_ms(now_ms, None) > 0;
    let has_timed_work = sale.has_holds_due(now_ms, service.unseen_ms) || sale.has_turns_due(now_ms);
    if inspection.messages.is_empty() && !has_timed_work && !has_outage && sale.contested_ms.is_none() {
        let is_overdue = is_overdue(sale, now_ms);
        return Ok((outcome(retire_or_catch_up(engine, locked, &inspection).await?, is_overdue), None));
    }
    let messages_may_wait = inspection.messages.len() == MESSAGES_PER_COMMIT;
    let advances_line_to_ms = (!messages_may_wait).then_some(inspection.now_ms);
    let contest = Some(Contest::End);
    let timed_work = Operations { service, expires_holds: true, advances_line_to_ms, contest, ..Operations::default() };
    let written = writer::write(locked, inspection.messages, timed_work).await?;

    let sale = &written.committed.sale;
    // Before the freeze, the two stores' clocks may disagree on whether the sale has started.
    let has_turns_due = sale.has_turns_due(now_ms) && sale.line.as_ref().is_some_and(|line| line.shuffled.is_some());
    let has_more = messages_may_wait || sale.has_holds_due(now_ms, service.unseen_ms) || has_turns_due;
    Ok((outcome(if has_more { Progress::More } else { Progress::Done }, is_overdue(sale, now_ms)), Some(written)))
}

fn is_overdue(sale: &Sale, now_ms: i64) -> bool {
    sale.next_expiry_ms.is_some_and(|expiry_ms| expiry_ms <= now_ms)
}

fn outcome(progress: Progress, is_overdue: bool) -> Outcome {
    if is_overdue && progress == Progress::Done { Outcome::Waiting } else { Outcome::Worked(progress) }
}

async fn retire_or_catch_up(engine: &Engine, locked: LockedSale<'_>, inspection: &Inspection) -> Result<Progress> {
    let sale = &locked.sale;
    let is_over = sale.next_expiry_ms.is_none() && sale.retire_ms.is_some_and(|retire_ms| retire_ms <= locked.now_ms);
    if is_over && engine.gates.of(&sale.id).remove(false).await? {
        engine.gates.catalogue.amend(&[(&sale.id, Listing::Gone)], None).await?;
        engine.host.log("info", "gate_retired", json!({"sale": sale.id}));
        locked.commit(Operations { retires_gate: true, ..Operations::default() }).await?;
    } else if inspection.version < sale.version {
        return reconcile::step(engine, locked).await;
    }
    Ok(Progress::Done)
}
