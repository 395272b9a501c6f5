//! Finds a gate that reads well and says the wrong thing, and has it built again. It takes no lock.

use domain::{problem::Result, sale::State};
use gate::{Books, Caller};
use ledger::{
    Session,
    orders::{self, Filter},
    sales::{self, Sale},
    tallies,
};

use crate::{
    audit::{
        books, compare,
        finding::{Finding, Kind},
    },
    engine::Engine,
};

const ORDERS_IN_A_SAMPLE: i64 = 200;

/// The ledger is read after the gate, and its version last. So where the two versions are equal, all is of one moment.
pub async fn proofread(engine: &Engine, sale: &str, samples_orders: bool) -> Result<()> {
    let gate = engine.gates.of(sale);
    let snapshot = gate.snapshot(Caller::Operator).await?;
    if snapshot.state == State::Recovering {
        return Ok(());
    }
    let is_level = |sale: &Sale| {
        snapshot
            .books
            .as_ref()
            .is_some_and(|&Books { epoch, version, .. }| (epoch, version) == (sale.epoch, sale.version))
    };
    let findings = engine.ledger.session(async |db| {
        let (units, sale) = (sales::units(db, sale).await?, sales::find(db, sale).await?);
        let mut findings = books::compare(&sale, &units, &snapshot);
        if findings.is_empty() && samples_orders && is_level(&sale) {
            findings = sample(engine, db, &sale).await?;
            if !findings.is_empty() && !is_level(&sales::find(db, &sale.id).await?) {
                findings.clear();
            }
        }
        Ok(findings)
    });
    match findings.await?.first() {
        Some(finding) => Err(gate.condemn(&finding.detail).await),
        None => Ok(()),
    }
}

/// One page of orders, chosen at random, with their buyers.
async fn sample(engine: &Engine, db: &Session, sale: &Sale) -> Result<Vec<Finding>> {
    let page = engine.host.random() % (sale.order_count / ORDERS_IN_A_SAMPLE + 1).cast_unsigned();
    let filter = Filter { after: Some(page.cast_signed() * ORDERS_IN_A_SAMPLE), ..Filter::default() };
    let rows = orders::list(db, sale, &filter, ORDERS_IN_A_SAMPLE).await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    // A buyer whom no limit binds may have any number of orders to add up.
    let has_few = sale.settings.per_buyer_limit <= ORDERS_IN_A_SAMPLE;
    let buyers: Vec<&str> = rows.iter().filter(|_| has_few).map(|row| row.buyer.as_str()).collect();
    let mut findings = compare::orders(engine, sale, &rows).await?;
    findings.extend(compare::buyers(engine, sale, &tallies::of_buyers(db, &sale.id, &buyers).await?).await?);
    findings.retain(|finding| matches!(finding.kind, Kind::GateOrder | Kind::GateBuyer));
    Ok(findings)
}
