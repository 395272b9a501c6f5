//! What one transaction changes in a sale. It gathers here, and is written together at the commit.

use std::collections::{BTreeMap, HashMap};

use domain::{
    event::Event,
    line::{Entrant, Line},
    order::{Order, Standing},
    problem::Result,
    sale::Access,
    update::{Row, Update},
};
use host::values;

use crate::{
    entrants,
    events::{self, Selection},
    orders,
    sales::Sale,
    session::Session,
};

pub struct Change<'a> {
    pub db: &'a Session,
    pub sale: Sale,
    /// By MySQL's clock.
    pub now_ms: i64,
    pub is_edited: bool,
    pub has_advanced_line: bool,
    first_line: Option<Line>,
    entrants: Vec<Entrant>,
    entrants_written: usize,
    first_version: i64,
    first_order_count: i64,
    orders: Vec<Order>,
    /// The rise in units held and sold, by sku.
    moves: BTreeMap<String, (i64, i64)>,
    events: Vec<Event>,
    selection: Selection,
}

impl<'a> Change<'a> {
    pub fn new(db: &'a Session, sale: Sale, now_ms: i64, selection: Selection) -> Self {
        let (first_version, first_order_count) = (sale.version, sale.order_count);
        let (first_line, (orders, entrants, moves, events)) = (sale.line.clone(), Default::default());
        Self {
            db,
            sale,
            now_ms,
            is_edited: false,
            has_advanced_line: false,
            first_line,
            entrants,
            entrants_written: 0,
            first_version,
            first_order_count,
            orders,
            moves,
            events,
            selection,
        }
    }

    /// Notes that `order` has a new status, with all that follows from it.
    pub fn note(&mut self, before: Standing, order: &mut Order) {
        self.note_as(Some(order.status.into()), before, order);
    }

    /// `news` is the second part of the event's type.
    pub fn note_as(&mut self, news: Option<&str>, before: Standing, order: &mut Order) {
        self.sale.version += 1;
        order.version = self.sale.version;
        if before == Standing::Pending {
            self.sale.order_count += 1;
            order.sequence = self.sale.order_count;
        }
        let rise =
            |standing| order.quantity * (i64::from(order.standing() == standing) - i64::from(before == standing));
        let (held, sold) = self.moves.entry(order.sku.clone()).or_default();
        (*held, *sold) = (*held + rise(Standing::Held), *sold + rise(Standing::Sold));
        self.sale.next_expiry_ms = self.sale.next_expiry_ms.into_iter().chain(order.hold_ends_ms).min();
        if let Some(news) = news {
            self.announce(&["order.", news].concat(), |sale| order.clone().view(sale));
        }
        self.orders.push(order.clone());
    }

    pub fn note_entrant(&mut self, entrant: Entrant) {
        self.sale.version += 1;
        self.entrants.push(Entrant { version: self.sale.version, ..entrant });
    }

    pub async fn write_entrants(&mut self) -> Result<()> {
        let first = std::mem::replace(&mut self.entrants_written, self.entrants.len());
        entrants::write(self.db, &self.sale.id, &self.entrants[first..]).await
    }

    /// By this transaction, which has not written them yet.
    pub fn units_taken(&self) -> i64 {
        self.moves.values().map(|(held, sold)| held + sold).sum()
    }

    pub fn announce<Data: serde::Serialize>(&mut self, kind: &str, data: impl FnOnce(&str) -> Data) {
        if self.selection.has(kind) {
            self.events.push(Event::new(kind, self.now_ms, data(&self.sale.id)));
        }
    }

    pub async fn commit(mut self) -> Result<(Sale, Update)> {
        self.sale.version += i64::from(self.sale.line != self.first_line);
        // Whatever else changed may have made room.
        if self.sale.line.is_some() && !self.has_advanced_line && self.sale.version > self.first_version {
            self.sale.line_due_ms = Some(self.now_ms);
        }
        self.write_entrants().await?;
        let latest: HashMap<i64, i64> = self.orders.iter().map(|order| (order.sequence, order.version)).collect();
        self.orders.retain(|order| latest[&order.sequence] == order.version);
        let Self { db, sale, .. } = &self;
        let (new, old): (Vec<_>, Vec<_>) =
            self.orders.iter().partition(|order| order.sequence > self.first_order_count);
        orders::insert(db, sale, &new).await?;
        orders::update(db, sale, &old).await?;
        for (sku, &(held, sold)) in self.moves.iter().filter(|(_, rise)| **rise != (0, 0)) {
            let statement = "UPDATE stampede_items SET held = held + ?, sold = sold + ? WHERE sale = ? AND sku = ?";
            db.execute(statement, values![held, sold, &sale.id, sku]).await?;
        }
        events::insert(db, &sale.id, self.now_ms, &self.events).await?;
        self.write_sale().await?;
        db.commit().await?;

        let Self { sale, orders, entrants, is_edited, first_version: from_version, .. } = self;
        let (rows, line) = (Row::merge(orders, entrants), sale.line.as_ref().map(Line::published));
        let (epoch, to_version, settings) = (sale.epoch, sale.version, is_edited.then(|| sale.settings.clone()));
        let deferred_ms = sale.clock.deferred_ms;
        let update = Update { epoch, from_version, to_version, rows, deferred_ms, line, settings, opens: false };
        Ok((sale, update))
    }

    async fn write_sale(&self) -> Result<()> {
        let Self { db, sale, .. } = self;
        if self.is_edited {
            let is_listed = i64::from(sale.settings.access == Access::Public);
            let settings = serde_json::json!(sale.settings).to_string();
            let parameters = values![settings, is_listed, sale.edited_version, sale.priced_version, &sale.id];
            let statement = "UPDATE stampede_sales SET settings = ?, is_listed = ?, edited_version = ?, priced_version = ? WHERE id = ?";
            db.execute(statement, parameters).await?;
        }
        db.execute(
            "UPDATE stampede_sales SET version = ?, epoch = ?, contested_ms = ?, order_count = ?, next_expiry_ms = ?, \
             deferred_ms = ?, recovered_ms = ?, line = ?, line_due_ms = ?, retire_ms = ? WHERE id = ?",
            values![
                sale.version,
                sale.epoch,
                sale.contested_ms,
                sale.order_count,
                sale.next_expiry_ms,
                sale.clock.deferred_ms,
                sale.clock.recovered_ms,
                sale.line.as_ref().map(|line| serde_json::json!(line).to_string()),
                sale.line_due_ms,
                sale.retire_ms,
                &sale.id,
            ],
        )
        .await
    }
}
