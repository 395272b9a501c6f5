//! Compares some of the ledger's rows with the sale's rules and with the gate's copies.

use domain::{order::Order, problem::Result};
use gate::Caller;
use ledger::{
    sales::Sale,
    tallies::{Recount, Tally},
};

use super::finding::{Finding, Kind};
use crate::engine::Engine;

/// How many rows are compared at once.
pub const PAGE: i64 = 1000;

pub fn items(recounts: Vec<Recount>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Recount { sku, stock, counted, summed: (held, sold) } in recounts {
        if held + sold > stock {
            findings.push(Kind::Oversold.found(format!("Orders hold {} units of {stock}.", held + sold)).sku(&sku));
        }
        if counted != (held, sold) {
            let detail = format!(
                "The item counts {} held and {} sold; its orders give {held} and {sold}.",
                counted.0, counted.1
            );
            findings.push(Kind::LedgerCount.found(detail).sku(&sku));
        }
    }
    findings
}

pub async fn orders(engine: &Engine, sale: &Sale, rows: &[Order]) -> Result<Vec<Finding>> {
    if sale.retire_ms.is_none() {
        return Ok(Vec::new());
    }
    let ids: Vec<&str> = rows.iter().map(|row| row.id.as_str()).collect();
    let copies = engine.gates.of(&sale.id).orders(Caller::Operator, &ids).await?;
    let judge = |(row, copy): (&Order, Option<Order>)| {
        let detail = match copy.map(|copy| Order { sequence: row.sequence, ..copy }) {
            Some(copy) if copy == *row => return None,
            Some(_) => "The gate's copy of this order differs from its row.",
            None => "The gate lacks this order, or cannot read it.",
        };
        Some(Kind::GateOrder.found(detail).order(&row.id).buyer(&row.buyer))
    };
    Ok(rows.iter().zip(copies).filter_map(judge).collect())
}

pub async fn buyers(engine: &Engine, sale: &Sale, tallies: &[Tally]) -> Result<Vec<Finding>> {
    let (limit, mut findings) = (sale.settings.per_buyer_limit, Vec::new());
    for Tally { buyer, kept, .. } in tallies.iter().filter(|tally| tally.kept > limit) {
        findings.push(
            Kind::OverLimit.found(format!("This buyer has {kept} units, and the limit is {limit}.")).buyer(buyer),
        );
    }
    if sale.retire_ms.is_some() {
        let buyers: Vec<&str> = tallies.iter().map(|tally| tally.buyer.as_str()).collect();
        let copies = engine.gates.of(&sale.id).tallies(&buyers).await?;
        for (Tally { buyer, kept, lapsed }, copy) in tallies.iter().zip(copies) {
            if copy != (*kept, *lapsed) {
                let detail = format!(
                    "The gate counts {} units and {} lapsed holds; the orders give {kept} and {lapsed}.",
                    copy.0, copy.1
                );
                findings.push(Kind::GateBuyer.found(detail).buyer(buyer));
            }
        }
    }
    Ok(findings)
}
