//! Turns claims into order rows.

use std::collections::{HashMap, HashSet};

use super::{Change, Db, orders, sales, tallies};
use crate::{
    domain::{
        admission::Admission,
        order::{Order, Standing},
        stock::Units,
    },
    problem::Result,
    value::{Fields, values},
};

const MAX_PARKED_BYTES: usize = 65_536;

#[derive(serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Parked {
    entry: String,
    payload: String,
    fault: String,
}

impl Change<'_> {
    /// A claim that is already recorded is passed over, and one that does not fit is recorded as rejected.
    pub async fn record(&mut self, claims: Vec<Order>) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        let (mut admission, newcomers) = self.admission(&claims).await?;
        // An id is derived from its buyer, so a newcomer's claim cannot be recorded yet.
        let doubtful = claims.iter().filter(|claim| !newcomers.contains(claim.buyer.as_str()));
        let ids: Vec<&str> = doubtful.map(|claim| claim.id.as_str()).collect();
        let recorded = orders::with_ids(self.db, &self.sale.id, &ids).await?;
        let mut seen: HashSet<String> = recorded.into_iter().map(|order| order.id).collect();
        self.end_turns_of(&claims).await?;
        for mut claim in claims.into_iter().filter(|claim| seen.insert(claim.id.clone())) {
            match admission.admit(&claim) {
                Ok(()) => claim.confirm(&self.sale.settings, self.now_ms),
                Err(reason) => claim.reject(reason),
            }
            self.note(Standing::Pending, &mut claim);
        }
        Ok(())
    }

    /// Also gives the buyers who were found to have no order at all.
    async fn admission<'a>(&self, claims: &'a [Order]) -> Result<(Admission, HashSet<&'a str>)> {
        let units = sales::units(self.db, &self.sale.id).await?;
        let per_buyer_limit = self.sale.settings.per_buyer_limit;
        let Units { held, sold, .. } = Units::total(units.values());
        // A limit that all buyers together cannot reach needs no counting, however many orders one of them has.
        let (mut kept, mut newcomers) = (HashMap::new(), HashSet::new());
        if held + sold + claims.iter().map(|claim| claim.quantity).sum::<i64>() > per_buyer_limit {
            let buyers: Vec<&str> = claims.iter().map(|claim| claim.buyer.as_str()).collect();
            let tallies = tallies::of_buyers(self.db, &self.sale.id, &buyers).await?;
            kept.extend(tallies.into_iter().map(|tally| (tally.buyer, tally.kept)));
            newcomers.extend(buyers.into_iter().filter(|buyer| !kept.contains_key(*buyer)));
        }
        let free = units.into_iter().map(|(sku, units)| (sku, units.available)).collect();
        Ok((Admission { free, kept, per_buyer_limit }, newcomers))
    }

    pub async fn park(&self, entry: &str, payload: &[u8], fault: &str) -> Result<()> {
        let payload = payload[..payload.len().min(MAX_PARKED_BYTES)].escape_ascii().to_string();
        let statement = "INSERT IGNORE INTO stampede_parked (sale, entry, payload, fault) VALUES (?, ?, ?, ?)";
        self.db.execute(statement, values![&self.sale.id, entry, payload, fault]).await
    }
}

pub async fn parked(db: &Db, sale: &str, limit: usize) -> Result<Vec<Parked>> {
    let statement =
        format!("SELECT entry, payload, fault FROM stampede_parked WHERE sale = ? ORDER BY entry LIMIT {limit}");
    let read = |row: &mut Fields| Ok(Parked { entry: row.read()?, payload: row.read()?, fault: row.read()? });
    db.query(&statement, values![sale], read).await
}

pub async fn parked_count(db: &Db) -> Result<i64> {
    Ok(db.number("SELECT COUNT(*) FROM stampede_parked", values![]).await?.unwrap_or(0))
}
