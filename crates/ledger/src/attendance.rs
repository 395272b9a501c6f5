//! The proof, renewed all the time, that a sale with live holds can take a payment. A gap in it defers the holds.

use domain::{hold_clock::SILENCE_MS, problem::Result};
use host::{value::Fields, values};

use crate::{
    change::Change,
    session::{NOW_MS, Session},
    sql,
};

/// A busy sale is locked whenever the drain looks, so its own commits attend it, though not more often than this.
const RENEWAL_MS: i64 = SILENCE_MS / 8;

/// Who commits, and so what the commit shows of payments being taken.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Witness {
    /// It has come the way that payments do.
    #[default]
    Request,
    /// A single round of the drain, after which nobody may attend.
    Round,
    /// A drain whose last look went well.
    Watch,
    /// A drain whose last look failed.
    FailingWatch,
}

/// What is known of outages.
#[derive(Clone, Copy, Default)]
pub struct Service {
    pub witness: Witness,
    /// The age of the oldest failure that no commit has heard of.
    pub failing_for_ms: Option<i64>,
    /// How long ago payments were last known to be taken.
    pub unseen_ms: i64,
}

/// Attends every sale with live holds whose lock is free. Gives those that had an outage, which takes a commit.
pub async fn attend_all(db: &Session) -> Result<Vec<String>> {
    let statement = format!(
        "SELECT id, (SELECT attended_ms FROM stampede_attendance WHERE sale = stampede_sales.id), {NOW_MS} \
         FROM stampede_sales WHERE retire_ms IS NOT NULL AND next_expiry_ms IS NOT NULL FOR UPDATE SKIP LOCKED"
    );
    let read = |row: &mut Fields| Ok((row.read::<String>()?, row.read::<Option<i64>>()?, row.read::<i64>()?));
    let sales = db.query(&statement, values![], read).await?;
    let (silent, attended): (Vec<_>, Vec<_>) =
        sales.into_iter().partition(|(_, attended_ms, now_ms)| attended_ms.is_some_and(|ms| now_ms - ms > SILENCE_MS));
    if !attended.is_empty() {
        // No payment should wait for the commit.
        db.rollback().await?;
        write(db, attended.iter().map(|(sale, _, now_ms)| (sale, *now_ms))).await?;
        db.commit().await?;
    }
    Ok(silent.into_iter().map(|(sale, ..)| sale).collect())
}

/// Before anything reads a hold's end.
pub(crate) fn defer_holds(change: &mut Change<'_>, service: Service) {
    let (sale, now_ms) = (&mut change.sale, change.now_ms);
    let outage_ms = sale.outage_ms(now_ms, service.failing_for_ms);
    if outage_ms > 0 {
        sale.clock.defer(outage_ms, now_ms);
        sale.next_expiry_ms = sale.next_expiry_ms.map(|expiry_ms| expiry_ms + outage_ms);
        sale.version += 1;
        let fields = serde_json::json!({"sale": sale.id, "ms": outage_ms});
        change.db.host.log("warn", "holds_deferred", fields);
    }
}

/// Only a drain that watches starts an attendance. Otherwise mere quiet would count as one outage after another.
pub(crate) async fn renew(change: &Change<'_>, service: Service) -> Result<()> {
    let Change { db, sale, now_ms, .. } = change;
    let gap_ms = sale.clock.attended_ms.map(|attended_ms| (now_ms - attended_ms).abs());
    let is_unwatched = service.witness == Witness::Round && gap_ms > Some(SILENCE_MS);
    let is_due = match service.witness {
        Witness::Watch => gap_ms.is_none_or(|gap_ms| gap_ms >= RENEWAL_MS),
        Witness::Request | Witness::Round => gap_ms >= Some(RENEWAL_MS),
        Witness::FailingWatch => false,
    };
    if sale.next_expiry_ms.is_some() && !is_unwatched {
        if is_due {
            write(db, [(&sale.id, *now_ms)]).await?;
        }
    } else if gap_ms.is_some() {
        db.execute("DELETE FROM stampede_attendance WHERE sale = ?", values![&sale.id]).await?;
    }
    Ok(())
}

async fn write(db: &Session, times: impl IntoIterator<Item = (&String, i64)>) -> Result<()> {
    let rows = times.into_iter().map(|(sale, attended_ms)| values![sale, attended_ms]).collect();
    let ending = "ON DUPLICATE KEY UPDATE attended_ms = VALUES(attended_ms)";
    sql::insert(db, "stampede_attendance (sale, attended_ms)", rows, ending).await
}
