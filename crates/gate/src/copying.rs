//! Copies the ledger's changes into a gate.

use domain::{
    problem::Result,
    update::{Row, Update},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    gates::Gate,
    record::{self, EntrantFields},
    rules,
    scripts::sale::APPLY,
};

/// Keeps one script to a few milliseconds.
const ROWS_PER_CALL: usize = 500;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Applied {
    Copied,
    /// The gate lacks the changes before these.
    Early,
    /// It is shut, of another epoch, or past the first of them.
    Refused,
}

#[derive(Default, Serialize)]
struct ApplyArgs<'a> {
    epoch: i64,
    from_version: i64,
    to_version: i64,
    deferred_ms: i64,
    ids: Vec<&'a str>,
    buyers: Vec<&'a str>,
    entrants: Vec<(&'a str, EntrantFields<'a>)>,
    opens: bool,
    line: Option<String>,
    edit: Option<Value>,
}

impl Gate<'_> {
    pub async fn apply(self, update: &Update) -> Result<Applied> {
        let Update { epoch, mut from_version, deferred_ms, .. } = *update;
        // The edit goes first, so that a gate never has its version without its prices.
        let (mut rows, mut edit) = (&update.rows[..], update.settings.as_ref().map(rules::edit));
        while rows.len() > ROWS_PER_CALL {
            let (part, rest) = rows.split_at(ROWS_PER_CALL);
            let to_version = part[ROWS_PER_CALL - 1].version();
            let args =
                ApplyArgs { epoch, from_version, to_version, deferred_ms, edit: edit.take(), ..ApplyArgs::default() };
            let applied = self.apply_part(args, part).await?;
            if applied != Applied::Copied {
                return Ok(applied);
            }
            (from_version, rows) = (to_version, rest);
        }
        let last = ApplyArgs {
            epoch,
            from_version,
            to_version: update.to_version,
            deferred_ms,
            opens: update.opens,
            line: update.line.as_ref().map(|line| json!(line).to_string()),
            edit,
            ..ApplyArgs::default()
        };
        self.apply_part(last, rows).await
    }

    async fn apply_part<'a>(self, mut args: ApplyArgs<'a>, rows: &'a [Row]) -> Result<Applied> {
        let mut records = Vec::new();
        for row in rows {
            match row {
                Row::Order(order) => {
                    args.ids.push(&order.id);
                    args.buyers.push(&order.buyer);
                    records.push(record::write_order(order, args.deferred_ms)?.into());
                }
                Row::Entrant(entrant) => args.entrants.push((&entrant.buyer, EntrantFields::of(entrant))),
            }
        }
        Ok(self.run_with(APPLY, &args, records).await?.read()?)
    }
}
