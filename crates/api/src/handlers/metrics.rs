//! OpenMetrics for all processes at once: every figure is read from a store. What a store cannot give is left out.

use domain::{
    problem::{Code, Result},
    sale::State,
    stock::Units,
};
use futures::future::{join, join_all};
use gate::{Caller, Snapshot};
use ledger::{
    events::{self, DeliveryStatus},
    parked,
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};
use work::Engine;

use crate::{reply::Reply, request::Request};

/// Values are ids of sales and fixed words only, so none needs escaping.
type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<f64, std::sync::atomic::AtomicU64>>;

pub async fn metrics(Request { engine, .. }: &Request) -> Result<Reply> {
    let (mut gate, mut ledger, mut text) =
        (Registry::with_prefix("stampede"), Registry::with_prefix("stampede"), String::new());
    let (redis, mysql) = join(from_redis(engine, &mut gate), from_mysql(engine, &mut ledger)).await;
    let up = gauges(&mut ledger, "store_up", "Whether the store answered this scrape");
    for (store, outcome) in [("redis", redis), ("mysql", mysql)] {
        set(&up, &[("store", store)], outcome.is_ok().into());
    }
    prometheus_client::encoding::text::encode_registry(&mut text, &gate).map_err(anyhow::Error::from)?;
    encode(&mut text, &ledger).map_err(anyhow::Error::from)?;
    Ok(Reply::new(200, "application/openmetrics-text; version=1.0.0; charset=utf-8", text.into_bytes()))
}

async fn from_redis(engine: &Engine, registry: &mut Registry) -> Result<()> {
    let readiness = engine.gates.bell.ring(None).await?;
    let workers = gauges(registry, "worker_up", "Whether the worker has a heartbeat");
    for (worker, is_up) in [("drain", readiness.drain_is_up), ("notify", readiness.notify_is_up)]
        .into_iter()
        .filter(|_| engine.host.runs_workers())
    {
        set(&workers, &[("worker", worker)], is_up.into());
    }

    let purchases = Family::<Labels, Counter>::default();
    registry.register("purchases", "Purchases that reached the gate, by outcome", purchases.clone());
    let units = gauges(registry, "units", "Units of stock, by where they are");
    let backlog = gauges(registry, "backlog_claims", "Claims that wait for the ledger");
    let age = gauges(registry, "backlog_age_seconds", "How long the oldest of them has waited");
    let recovering = gauges(registry, "recovering", "Whether the sale's gate is being restored");
    let sales = engine.gates.catalogue.contents().await?.sales;
    let snapshots = join_all(sales.iter().map(|sale| engine.gates.of(sale).snapshot(Caller::Operator))).await;
    let mut outcome = Ok(());
    for (sale, snapshot) in sales.iter().zip(snapshots) {
        let of_sale = [("sale", sale.as_str())];
        match snapshot {
            Ok(Snapshot { state, units: items, outcomes, backlog: claims, backlog_age_ms, .. }) => {
                let Units { available, pending, held, sold, .. } = Units::total(items.values());
                for (place, count) in [("available", available), ("pending", pending), ("held", held), ("sold", sold)] {
                    set(&units, &[of_sale[0], ("state", place)], count as f64);
                }
                for (name, count) in outcomes {
                    purchases.get_or_create(&labels(&[of_sale[0], ("outcome", &name)])).inc_by(count as u64);
                }
                set(&backlog, &of_sale, claims as f64);
                set(&age, &of_sale, backlog_age_ms as f64 / 1000.0);
                set(&recovering, &of_sale, (state == State::Recovering).into());
            }
            Err(problem) if problem.code == Code::Recovering => set(&recovering, &of_sale, 1.0),
            Err(problem) if problem.code == Code::SaleNotFound => {}
            Err(problem) => outcome = Err(problem),
        }
    }
    outcome
}

async fn from_mysql(engine: &Engine, registry: &mut Registry) -> Result<()> {
    engine
        .ledger
        .session(async |db| {
            let deliveries = gauges(registry, "deliveries", "Webhooks not yet delivered, by status");
            for status in [DeliveryStatus::Pending, DeliveryStatus::Failed] {
                set(&deliveries, &[("status", status.into())], events::count(db, status).await? as f64);
            }
            let parked: Gauge = Gauge::default();
            parked.set(parked::count(db).await?);
            registry.register("parked_claims", "Claims that could not be read", parked);
            Ok(())
        })
        .await
}

fn gauges(registry: &mut Registry, name: &str, help: &str) -> Gauges {
    let family = Gauges::default();
    registry.register(name, help, family.clone());
    family
}

fn set(family: &Gauges, pairs: &[(&'static str, &str)], value: f64) {
    family.get_or_create(&labels(pairs)).set(value);
}

fn labels(pairs: &[(&'static str, &str)]) -> Labels {
    pairs.iter().map(|&(name, value)| (name, value.into())).collect()
}
