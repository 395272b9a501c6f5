//! Keeps a window of events on their way, so that one on which the receiver hangs holds up no other.

use domain::{problem::Result, time::SECOND_MS};
use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use ledger::events::{self, Delivery};
use serde_json::json;

use crate::{
    engine::Engine,
    webhook::{self, SEND_DEADLINE_MS},
};

const WINDOW: usize = 64;
/// An event that has been on its way for this long gives up its place in the window.
const STRAGGLER_MS: i64 = SECOND_MS;
const MAX_ON_THEIR_WAY: usize = 512;
const TRIP_MS: i64 = 25;

pub struct Courier<'a> {
    engine: &'a Engine,
    on_their_way: FuturesUnordered<LocalBoxFuture<'a, Attempt>>,
    /// The number of each, and when it was taken.
    taken_ms: Vec<(i64, i64)>,
}

struct Attempt {
    event: Delivery,
    /// `None` if it could not start in time, and so waits for a later round.
    outcome: Option<Result<(), String>>,
}

impl<'a> Courier<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self { engine, on_their_way: FuturesUnordered::new(), taken_ms: Vec::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.on_their_way.is_empty()
    }

    /// Fills the window with events that are due.
    pub async fn take_due(&mut self) -> Result<()> {
        let engine = self.engine;
        let (url, now_ms) = (engine.host.variable("webhook_url").await?, engine.host.steady_ms());
        let in_window = self.taken_ms.iter().filter(|(_, taken_ms)| now_ms - taken_ms < STRAGGLER_MS).count();
        let room = (WINDOW - in_window).min(MAX_ON_THEIR_WAY - self.taken_ms.len());
        if url.is_empty() || room == 0 {
            return Ok(());
        }
        let due = engine.ledger.session(async |db| events::take_due(db, room, SEND_DEADLINE_MS * 3 / 2).await).await?;
        let taken_ms = engine.host.steady_ms();
        for event in due {
            self.taken_ms.push((event.number, taken_ms));
            let url = url.clone();
            let attempt = async move {
                // Where calls block, they go one by one.
                if engine.host.steady_ms() > taken_ms + SEND_DEADLINE_MS / 4 {
                    return Attempt { event, outcome: None };
                }
                Attempt { outcome: Some(webhook::send(engine, &url, &event.id, event.payload.get()).await), event }
            };
            self.on_their_way.push(attempt.boxed_local());
        }
        Ok(())
    }

    /// Waits a moment for those on their way, and records the outcomes. Gives how many there were.
    pub async fn record_arrivals(&mut self) -> Result<usize> {
        let (engine, mut attempts) = (self.engine, Vec::new());
        let arrive = async {
            while let Some(Attempt { event, outcome }) = self.on_their_way.next().await {
                self.taken_ms.retain(|(number, _)| *number != event.number);
                attempts.extend(outcome.map(|outcome| (event, outcome.err())));
            }
        };
        engine.host.within(TRIP_MS, arrive).await;
        if let Some((event, error)) = attempts.iter().find(|(_, error)| error.is_some()) {
            let failed = attempts.iter().filter(|(_, error)| error.is_some()).count();
            engine.host.log("warn", "deliveries_failed", json!({"count": failed, "example": event.id, "error": error}));
        }
        if !attempts.is_empty() {
            engine.ledger.session(async |db| events::record(db, &attempts).await).await?;
        }
        Ok(attempts.len())
    }
}
