//! The records that Redis keeps. Each is a run of MessagePack values, of which the first is the number of its form.
//!
//! A reader passes over names that it does not know and over values after the last that it needs, so a record can gain
//! fields within its form.

use std::fmt;

use anyhow::{Result, ensure};
use domain::{
    line::Entrant,
    order::{Order, Reason, Status},
    queued::Join,
    stock::Units,
};
use rmp_serde::{Deserializer, decode::ReadRefReader, encode::write_named};
use serde::{Deserialize, Serialize};

use crate::layout::{FORM, LAST_POSSIBLE_FORM};

#[derive(Debug)]
pub struct LaterForm(u8);

impl fmt::Display for LaterForm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "a record has form {}, and this release reads form {FORM}", self.0)
    }
}

/// What follows an order's head. There is a record for every order, so the names are short.
#[derive(Deserialize, Serialize)]
struct OrderFields<'a> {
    #[serde(rename = "b")]
    buyer: &'a str,
    #[serde(rename = "p")]
    price: i64,
    #[serde(rename = "c")]
    currency: &'a str,
    #[serde(rename = "t")]
    created_ms: i64,
    #[serde(rename = "s", default)]
    status: Status,
    #[serde(rename = "v", default)]
    version: i64,
    #[serde(rename = "d", skip_serializing_if = "Option::is_none")]
    pay_by_ms: Option<i64>,
    /// From `pay_by` to the hold's end, less the sale's outages so far.
    #[serde(rename = "e", skip_serializing_if = "Option::is_none")]
    grace_ms: Option<i64>,
    #[serde(rename = "g", default, skip_serializing)]
    priced_at_version: i64,
    #[serde(rename = "m", skip_serializing_if = "Option::is_none")]
    paid_ms: Option<i64>,
    #[serde(rename = "i", skip_serializing_if = "Option::is_none")]
    payment_id: Option<&'a str>,
    #[serde(rename = "r", skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
}

#[derive(Deserialize, Serialize)]
pub struct EntrantFields<'a> {
    ticket: &'a str,
    number: Option<i64>,
    turn_ends_ms: Option<i64>,
}

#[derive(Deserialize)]
struct JoinFields {
    ticket: String,
    joined_ms: i64,
}

#[derive(Deserialize)]
struct ItemFields {
    price: Option<i64>,
    stock: i64,
    pending: i64,
    held: i64,
    sold: i64,
}

struct Reader<'a>(Deserializer<ReadRefReader<'a, [u8]>>);

impl<'a> Reader<'a> {
    fn new(record: &'a [u8]) -> Result<Self> {
        let mut reader = Self(Deserializer::from_read_ref(record));
        let form: u8 = reader.next()?;
        ensure!(!(FORM + 1..=LAST_POSSIBLE_FORM).contains(&form), LaterForm(form));
        ensure!(form == FORM, "a record has no form");
        Ok(reader)
    }

    fn next<T: Deserialize<'a>>(&mut self) -> Result<T> {
        Ok(T::deserialize(&mut self.0)?)
    }
}

/// The head is what scripts count by: the id of the buyer's previous order, which only they know, and then the
/// standing, the quantity and the sku.
pub fn write_order(order: &Order, deferred_ms: i64) -> Result<Vec<u8>> {
    let fields = OrderFields {
        buyer: &order.buyer,
        price: order.price,
        currency: &order.currency,
        created_ms: order.created_ms,
        status: order.status,
        version: order.version,
        pay_by_ms: order.pay_by_ms,
        grace_ms: order.hold_ends_ms.zip(order.pay_by_ms).map(|(ends_ms, pay_by_ms)| ends_ms - pay_by_ms - deferred_ms),
        priced_at_version: 0,
        paid_ms: order.paid_ms,
        payment_id: order.payment_id.as_deref(),
        reason: order.reason,
    };
    let mut record = Vec::with_capacity(128);
    write_named(&mut record, &FORM)?;
    write_named(&mut record, "")?;
    write_named(&mut record, <&str>::from(order.standing()))?;
    write_named(&mut record, &order.quantity)?;
    write_named(&mut record, &order.sku)?;
    write_named(&mut record, &fields)?;
    Ok(record)
}

pub fn read_order(id: &str, record: &[u8], deferred_ms: i64) -> Result<Order> {
    let mut reader = Reader::new(record)?;
    let (_previous, _standing, quantity, sku) =
        (reader.next::<&str>()?, reader.next::<&str>()?, reader.next()?, reader.next()?);
    let fields: OrderFields = reader.next()?;
    Ok(Order {
        id: id.into(),
        buyer: fields.buyer.into(),
        sku,
        quantity,
        price: fields.price,
        currency: fields.currency.into(),
        status: fields.status,
        version: fields.version,
        created_ms: fields.created_ms,
        pay_by_ms: fields.pay_by_ms,
        hold_ends_ms: fields.pay_by_ms.zip(fields.grace_ms).map(|(pay_by_ms, ms)| pay_by_ms + ms + deferred_ms),
        priced_at_version: fields.priced_at_version,
        paid_ms: fields.paid_ms,
        payment_id: fields.payment_id.map(Into::into),
        reason: fields.reason,
        sequence: 0,
    })
}

pub fn read_join(buyer: &str, record: &[u8]) -> Result<Join> {
    let JoinFields { ticket, joined_ms } = Reader::new(record)?.next()?;
    Ok(Join { buyer: buyer.into(), ticket, joined_ms })
}

/// With the price, while it is on offer.
pub fn read_item(item: &[u8]) -> Result<(Units, Option<i64>)> {
    let ItemFields { price, stock, pending, held, sold } = Reader::new(item)?.next()?;
    Ok((Units::new(stock, pending, held, sold), price))
}

impl<'a> EntrantFields<'a> {
    pub fn of(entrant: &'a Entrant) -> Self {
        Self { ticket: &entrant.ticket, number: entrant.number, turn_ends_ms: entrant.turn_ends_ms }
    }

    pub fn into_entrant(self, buyer: String) -> Entrant {
        Entrant { buyer, ticket: self.ticket.into(), number: self.number, turn_ends_ms: self.turn_ends_ms, version: 0 }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_that_has_gained_fields_still_reads() {
        let fields = json!({"b": "ann", "p": 599, "c": "CNY", "t": 1, "gift": {"for": ["bob"]}});
        let values = [json!(FORM), json!(""), json!("pending"), json!(2), json!("42"), fields, json!("one more")];
        let record: Vec<u8> = values.iter().flat_map(|value| rmp_serde::to_vec(value).unwrap()).collect();
        let order = read_order("a", &record, 0).unwrap();
        assert_eq!((order.buyer.as_str(), order.status, order.amount()), ("ann", Status::Pending, 1198));
    }

    proptest! {
        #[test]
        fn an_order_reads_back_whole_or_not_at_all(
            buyer in "(?s).+", payment_id in proptest::option::of("(?s).+"), paid_ms: Option<i64>, cut: prop::sample::Index,
        ) {
            let (reason, pay_by_ms, hold_ends_ms) = (Some(Reason::CancelledByOperator), Some(9000), Some(9500));
            let order = Order { id: "a".into(), buyer, payment_id, paid_ms, reason, pay_by_ms, hold_ends_ms, ..Order::default() };
            let record = write_order(&order, 4000).unwrap();
            prop_assert!(read_order("a", &record[..cut.index(record.len())], 4000).is_err());
            prop_assert_eq!(read_order("a", &record, 4700).unwrap(), Order { hold_ends_ms: Some(10_200), ..order });
        }
    }
}
