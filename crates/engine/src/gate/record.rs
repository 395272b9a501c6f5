//! An order as Redis keeps it: fields parted by tabs, with the buyer last since a buyer's id may hold any byte.
//!
//! claim.lua writes the same form for a pending order, and claims that wait in it outlive an upgrade.

use std::{fmt::Display, str::FromStr};

use anyhow::{Context, Result, bail, ensure};

use crate::domain::{
    check,
    line::Entrant,
    order::{Order, Status, is_derived_id},
    sale::{MAX_PRICE, MAX_QUANTITY, MAX_SKU_CHARS},
    time::Time,
};

pub fn write(order: &Order) -> String {
    let Order { quantity, sku, price, currency, version, created_ms, buyer, .. } = order;
    let (standing, status): (&str, &str) = (order.standing().into(), order.status.into());
    let (pay_by, paid) = (or_blank(order.pay_by_ms), or_blank(order.paid_ms));
    let reason: &str = order.reason.map_or("", Into::into);
    let payment = hex::encode(order.payment_id.as_deref().unwrap_or_default());
    format!(
        "{standing}\t{quantity}\t{sku}\t{status}\t{price}\t{currency}\t{version}\t{created_ms}\t\
         {pay_by}\t{paid}\t{reason}\t{payment}\t{buyer}"
    )
}

pub fn read(id: &str, text: &str) -> Result<Order> {
    let fields: Vec<&str> = text.splitn(13, '\t').collect();
    let [_, quantity, sku, status, price, currency, version, created, pay_by, paid, reason, payment, buyer] =
        fields[..]
    else {
        bail!("an order has too few fields");
    };
    Ok(Order {
        id: id.into(),
        buyer: buyer.into(),
        sku: sku.into(),
        quantity: quantity.parse()?,
        price: price.parse()?,
        currency: currency.into(),
        status: status.parse()?,
        version: version.parse()?,
        created_ms: created.parse()?,
        pay_by_ms: unless_blank(pay_by)?,
        paid_ms: unless_blank(paid)?,
        reason: unless_blank(reason)?,
        payment_id: unless_blank(&String::from_utf8(hex::decode(payment)?)?)?,
        ..Order::default()
    })
}

/// In the hash of orders, each follows the id of its buyer's previous one.
pub fn read_linked(id: &str, record: &str) -> Result<Order> {
    read(id, record.split_once('\t').context("an order's record has no link")?.1)
}

/// What waits in the stream. Whatever can be read as this fits the ledger's columns.
pub enum Queued {
    Claim(Order),
    /// With its time.
    Join(Entrant, i64),
}

pub fn read_queued(entry: &[u8]) -> Result<Queued> {
    match str::from_utf8(entry)?.split_once('\t').context("the claim has no fields")? {
        ("join", text) => read_join(text),
        (id, text) => read_claim(id, text).map(Queued::Claim),
    }
}

fn read_join(text: &str) -> Result<Queued> {
    let [ticket, joined_ms, buyer] = text.splitn(3, '\t').collect::<Vec<_>>()[..] else {
        bail!("a join has too few fields")
    };
    ensure!(is_derived_id(ticket) && check::outside_id("buyer", buyer).is_ok(), "a join's ticket or buyer is wrong");
    Ok(Queued::Join(Entrant { buyer: buyer.into(), ticket: ticket.into(), ..Entrant::default() }, joined_ms.parse()?))
}

pub fn write_entrant(entrant: &Entrant) -> String {
    format!("{} {} {}", entrant.ticket, or_blank(entrant.number), or_blank(entrant.turn_ends_ms))
}

pub fn read_entrant(buyer: &str, text: &str) -> Result<Entrant> {
    let [ticket, number, turn_ends] = text.split(' ').collect::<Vec<_>>()[..] else {
        bail!("an entrant's record is damaged")
    };
    let (number, turn_ends_ms) = (unless_blank(number)?, unless_blank(turn_ends)?);
    Ok(Entrant { buyer: buyer.into(), ticket: ticket.into(), number, turn_ends_ms, version: 0 })
}

fn read_claim(id: &str, text: &str) -> Result<Order> {
    let claim = read(id, text)?;
    ensure!(is_derived_id(id), "the claim's id is not an order's");
    let has_history =
        claim.pay_by_ms.or(claim.paid_ms).is_some() || claim.reason.is_some() || claim.payment_id.is_some();
    ensure!(claim.status == Status::Pending && !has_history, "the claim is not a new order");
    ensure!((1..=MAX_QUANTITY).contains(&claim.quantity), "the claim's quantity is out of range");
    ensure!((0..=MAX_PRICE).contains(&claim.price) && claim.currency.len() == 3, "the claim's price is out of range");
    ensure!(Time::RANGE_MS.contains(&claim.created_ms), "the claim's time is out of range");
    ensure!(claim.sku.chars().count() <= MAX_SKU_CHARS, "the claim's sku is too long");
    ensure!(check::outside_id("buyer", &claim.buyer).is_ok(), "the claim's buyer is empty or too long");
    Ok(claim)
}

fn or_blank(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn unless_blank<T: FromStr>(text: &str) -> Result<Option<T>, T::Err> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::order::Reason;

    const CLAIM: &str =
        "0123456789abcdef0123456789abcdef\tpending\t2\t42\tpending\t599\tCNY\t0\t1800000000000\t\t\t\t\tann";

    #[test]
    fn a_stored_claim_opens() {
        let Ok(Queued::Claim(claim)) = read_queued(CLAIM.as_bytes()) else { panic!("it is no claim") };
        assert_eq!((claim.buyer.as_str(), claim.sku.as_str(), claim.amount()), ("ann", "42", 1198));
    }

    #[test]
    fn a_claim_that_the_ledger_could_not_hold_is_refused() {
        for (sound, broken) in
            [("\t2\t", "\t0\t"), ("599", "-1"), ("CNY", "YUAN"), ("ann", ""), ("\t\t\t\t\t", "\t5\t\t\t\t")]
        {
            assert!(read_queued(CLAIM.replace(sound, broken).as_bytes()).is_err(), "{broken}");
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]
        #[test]
        fn an_order_reads_back(buyer in "(?s).+", payment_id in proptest::option::of("(?s).+"), paid_ms: Option<i64>) {
            let reason = Some(Reason::CancelledByOperator);
            let order = Order { id: "a".into(), buyer, payment_id, paid_ms, reason, ..Order::default() };
            prop_assert_eq!(read("a", &write(&order)).unwrap(), order);
        }
    }
}
