//! The whole journey: token, purchase, poll until confirmed, payment. Also the payment by itself.

use std::{
    cell::RefCell,
    collections::VecDeque,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use crowd::{
    Crowd,
    load::{Connection, Latencies, Load, Measured},
};
use harness::sale::text;

use crate::{rig::Rig, run::Run, usage::Usage};

pub const STEPS: [&str; 5] = ["Token", "Purchase", "Poll", "Payment", "Confirmed"];
const POLL_PAUSE: Duration = Duration::from_millis(10);
const SHARED_POLL_PAUSE: Duration = Duration::from_millis(50);

pub struct Journeys<'a> {
    crowd: &'a Crowd,
    buyers: Vec<String>,
    /// For each of `STEPS`.
    pub times: RefCell<[Latencies; 5]>,
}

/// A buyer whose order is not confirmed yet.
struct Hopeful {
    buyer: usize,
    order: String,
    bought: Instant,
    asked: Instant,
}

impl<'a> Journeys<'a> {
    pub fn new(crowd: &'a Crowd, buyers: Range<usize>) -> Self {
        Self { crowd, buyers: crowd.sign_in(buyers), times: RefCell::default() }
    }

    /// Each buyer keeps a connection from first to last, and polls every 10 ms.
    pub async fn one_by_one(&self, load: Load) -> Result<Measured> {
        let visit = async |connection: &mut Connection<'_>, buyer: usize| {
            let mut hopeful = Some(self.buy(connection, buyer).await?);
            while let Some(waiting) = hopeful {
                hopeful = self.poll_and_pay(connection, waiting, POLL_PAUSE).await?;
            }
            Ok(200)
        };
        load.run(&self.crowd.target, async |connection, buyer| {
            visit(connection, buyer).await.unwrap_or_else(|status| status)
        })
        .await
        .all_ok()
    }

    /// As behind a proxy: while a buyer waits 50 ms to poll, the connection serves others.
    pub async fn overlapping(&self, load: Load) -> Result<Measured> {
        let queue = RefCell::new(VecDeque::<Hopeful>::new());
        let visit = async |connection: &mut Connection<'_>, buyer: usize| {
            let hopeful = self.buy(connection, buyer).await?;
            queue.borrow_mut().push_back(hopeful);
            let is_among_the_last = buyer + load.connections >= load.visits;
            let next = || {
                queue.borrow_mut().pop_front_if(|first| is_among_the_last || first.asked.elapsed() >= SHARED_POLL_PAUSE)
            };
            while let Some(hopeful) = next() {
                let still_hopeful = self.poll_and_pay(connection, hopeful, SHARED_POLL_PAUSE).await?;
                queue.borrow_mut().extend(still_hopeful);
            }
            Ok(200)
        };
        load.run(&self.crowd.target, async |connection, buyer| {
            visit(connection, buyer).await.unwrap_or_else(|status| status)
        })
        .await
        .all_ok()
    }

    /// An error is the status that was not expected.
    async fn buy(&self, connection: &mut Connection<'_>, buyer: usize) -> Result<Hopeful, u16> {
        self.step(0, connection, &self.crowd.request("POST", "/tokens", &self.buyers[buyer])).await?;
        let (purchase, bought) = (self.crowd.purchase_after(201, connection, &self.buyers[buyer], "")?, Instant::now());
        self.step(1, connection, &purchase).await?;
        Ok(Hopeful { buyer, order: connection.first_text().ok_or(0_u16)?.into(), bought, asked: Instant::now() })
    }

    /// Gives the buyer back while the order is pending.
    async fn poll_and_pay(
        &self,
        connection: &mut Connection<'_>,
        hopeful: Hopeful,
        pause: Duration,
    ) -> Result<Option<Hopeful>, u16> {
        if hopeful.asked.elapsed() < pause {
            tokio::time::sleep_until((hopeful.asked + pause).into()).await;
        }
        let poll = self.crowd.request("GET", &format!("/orders/{}", hopeful.order), &self.buyers[hopeful.buyer]);
        self.step(2, connection, &poll).await?;
        if str::from_utf8(connection.body()).is_ok_and(|order| order.contains(r#""status":"pending""#)) {
            return Ok(Some(Hopeful { asked: Instant::now(), ..hopeful }));
        }
        self.note(4, hopeful.bought);
        self.step(3, connection, &payment(self.crowd, &hopeful.order)).await.map(|()| None)
    }

    async fn step(&self, step: usize, connection: &mut Connection<'_>, request: &[u8]) -> Result<(), u16> {
        let began = Instant::now();
        let status = connection.send(request).await;
        self.note(step, began);
        (200..300).contains(&status).ok_or(status)
    }

    fn note(&self, step: usize, began: Instant) {
        self.times.borrow_mut()[step].0.push(began.elapsed().as_secs_f64() * 1000.0);
    }
}

pub fn payment(crowd: &Crowd, order: &str) -> Vec<u8> {
    crowd.admin("POST", &format!("/orders/{order}/pay"), &format!(r#"{{"payment_id":"pay-{order}"}}"#))
}

pub async fn whole(rig: &Rig, buyers: usize, overlaps: bool) -> Result<Run> {
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", 2 * buyers).await;
    let (journeys, load) = (Journeys::new(&crowd, 0..buyers), Load::of(buyers));
    let before = Usage::so_far(rig, &app.processes).await;
    let measured = if overlaps { journeys.overlapping(load).await } else { journeys.one_by_one(load).await };
    let run = Run::end(rig, &app.processes, measured?, &before).await;
    let confirmation = journeys.times.take().into_iter().next_back().context("there are steps")?;
    Ok(Run { verdict: Some(app.audit_as("paid", &sale, buyers).await?), confirmation, ..run })
}

pub async fn payments(rig: &Rig, buyers: usize) -> Result<Run> {
    let app = rig.stampede(|_| {}).await?;
    let (sale, crowd) = app.open_sale("drop", buyers).await;
    app.buy_in_bulk(&sale, &crowd, 0..buyers).await?;
    let requests: Vec<_> = sale.orders().await.iter().map(|order| payment(&crowd, text(&order["id"]))).collect();
    let before = Usage::so_far(rig, &app.processes).await;
    let measured = Load::of(buyers).send(&app.target, &requests).await.all_ok()?;
    let run = Run::end(rig, &app.processes, measured, &before).await;
    Ok(Run { verdict: Some(app.audit_as("paid", &sale, buyers).await?), ..run })
}
