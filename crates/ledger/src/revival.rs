//! Whether an expired order may have its units again.

use domain::{
    guard::Guard,
    order::{Order, Standing, Status},
    problem::Result,
    time::DAY_MS,
};

use crate::{change::Change, entrants, guard};

/// From the sale's end.
const REVIVAL_WINDOW_MS: i64 = 7 * DAY_MS;

/// `None` if no order needs it, or it is too late for all.
pub struct Revival(Option<Room>);

struct Room {
    guard: Guard,
    /// What the line may still buy.
    reserved: i64,
}

impl Revival {
    /// Before this transaction has moved any unit.
    pub async fn prepare(change: &Change<'_>, orders: &[Order]) -> Result<Self> {
        let Change { db, sale, now_ms, .. } = change;
        let late: Vec<_> = orders.iter().filter(|order| order.status == Status::Expired).collect();
        let (ends_ms, per_buyer_limit) = (sale.settings.ends_at.0, sale.settings.per_buyer_limit);
        if late.is_empty() || *now_ms >= ends_ms + REVIVAL_WINDOW_MS {
            return Ok(Self(None));
        }
        let (guard, _) = guard::read(change, &late).await?;
        let places = match sale.line.as_ref().filter(|_| *now_ms < ends_ms) {
            // A turn that a pause cut short will start again.
            Some(line) => {
                line.entrants - line.admitted
                    + entrants::live_turns(db, &sale.id, line.paused_since_ms.unwrap_or(*now_ms)).await?
            }
            None => 0,
        };
        Ok(Self(Some(Room { guard, reserved: places.saturating_mul(per_buyer_limit) })))
    }

    pub fn retake(&mut self, order: &Order) -> bool {
        self.0.as_mut().is_some_and(|Room { guard, reserved }| {
            guard.free.values().sum::<i64>() - order.quantity >= *reserved && guard.admit(order).is_ok()
        })
    }

    /// Counts the units as free, if `order` has just let go of them.
    pub fn follow(&mut self, before: Standing, order: &Order) {
        if let Some(room) = &mut self.0
            && before.keeps_units()
            && !order.standing().keeps_units()
        {
            room.guard.give_back(order);
        }
    }
}
