//! What waits for the ledger in a gate's stream. Whatever is read as a claim or a join fits the ledger's columns.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use anyhow::{Context, bail, ensure};
use domain::{
    check,
    order::{Order, Status, is_derived_id},
    problem::{Problem, Result},
    queued::{Queued, Unreadable},
    sale::{MAX_PRICE, MAX_QUANTITY, MAX_SKU_CHARS},
    time::Time,
};

use crate::{
    fault::later_form,
    form_1,
    layout::{FORM, LAST_POSSIBLE_FORM},
    record,
};

const LATER_FORMS: RangeInclusive<u8> = FORM + 1..=LAST_POSSIBLE_FORM;

pub struct Message {
    pub id: MessageId,
    pub queued: Queued,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct MessageId {
    pub(crate) added_ms: i64,
    sequence: u64,
}

impl Message {
    /// A damaged message is read as such, to be parked. One of a later form is an error, and stays where it is.
    pub(crate) fn read(id: &str, fields: &[&[u8]]) -> Result<Self> {
        if let [name, [form, ..], ..] = *fields
            && !matches!(name, b"claim" | b"join")
            && LATER_FORMS.contains(form)
            && !form.is_ascii_whitespace()
        {
            return Err(later_form(format!("the message {id} has form {form}, and this release reads form {FORM}")));
        }
        let queued = read_queued(fields).unwrap_or_else(|fault| {
            let payload = fields.iter().skip(1).step_by(2).copied().collect::<Vec<_>>().join(&b'\t');
            Queued::Unreadable(Unreadable { message_id: id.into(), payload, fault: fault.to_string() })
        });
        Ok(Self { id: id.parse().map_err(Problem::from)?, queued })
    }
}

impl MessageId {
    pub(crate) fn next(self) -> Self {
        Self { sequence: self.sequence + 1, ..self }
    }
}

impl FromStr for MessageId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (added_ms, sequence) = text.split_once('-').context("a message's id has no dash")?;
        Ok(Self { added_ms: added_ms.parse()?, sequence: sequence.parse()? })
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{}", self.added_ms, self.sequence)
    }
}

fn read_queued(fields: &[&[u8]]) -> anyhow::Result<Queued> {
    let queued = match *fields {
        [b"order", record, b"id", id] => Queued::Claim(record::read_order(str::from_utf8(id)?, record, 0)?),
        [b"entrant", record, b"buyer", buyer] => Queued::Join(record::read_join(str::from_utf8(buyer)?, record)?),
        [b"claim" | b"join", payload] => form_1::read(payload)?,
        _ => bail!("the message is neither a claim nor a join"),
    };
    match &queued {
        Queued::Claim(claim) => check_claim(claim)?,
        Queued::Join(join) => ensure!(
            is_derived_id(&join.ticket) && check::outside_id("buyer", &join.buyer).is_ok(),
            "a join's ticket or buyer is wrong"
        ),
        Queued::Unreadable(_) => {}
    }
    Ok(queued)
}

fn check_claim(claim: &Order) -> anyhow::Result<()> {
    ensure!(is_derived_id(&claim.id), "the claim's id is not an order's");
    let has_history =
        claim.pay_by_ms.or(claim.paid_ms).is_some() || claim.reason.is_some() || claim.payment_id.is_some();
    ensure!(claim.status == Status::Pending && !has_history, "the claim is not a new order");
    ensure!((1..=MAX_QUANTITY).contains(&claim.quantity), "the claim's quantity is out of range");
    ensure!((0..=MAX_PRICE).contains(&claim.price) && claim.currency.len() == 3, "the claim's price is out of range");
    ensure!(Time::RANGE_MS.contains(&claim.created_ms), "the claim's time is out of range");
    ensure!(claim.sku.chars().count() <= MAX_SKU_CHARS, "the claim's sku is too long");
    ensure!(check::outside_id("buyer", &claim.buyer).is_ok(), "the claim's buyer is empty or too long");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use domain::queued::Join;
    use proptest::prelude::*;

    use super::*;

    const ID: &str = "0123456789abcdef0123456789abcdef";

    fn claim() -> Order {
        let (id, buyer, sku, currency) = (ID.into(), "a\tn".into(), "42".into(), "CNY".into());
        Order { id, buyer, sku, currency, quantity: 2, price: 599, created_ms: 1_800_000_000_000, ..Order::default() }
    }

    fn read(fields: &[&[u8]]) -> Queued {
        Message::read("1-0", fields).unwrap().queued
    }

    #[test]
    fn messages_of_form_1_open() {
        let text = format!("{ID}\tpending\t2\t42\tpending\t599\tCNY\t0\t1800000000000\t\t\t\t\ta\tn");
        assert_eq!(read(&[b"claim", text.as_bytes()]), Queued::Claim(claim()));
        let join = Join { buyer: "a\tn".into(), ticket: ID.into(), joined_ms: 7 };
        assert_eq!(read(&[b"join", format!("join\t{ID}\t7\ta\tn").as_bytes()]), Queued::Join(join));
    }

    #[test]
    fn a_claim_that_the_ledger_could_not_hold_is_unreadable() {
        let read_back =
            |claim: Order| read(&[b"order", &record::write_order(&claim, 0).unwrap(), b"id", ID.as_bytes()]);
        assert_eq!(read_back(claim()), Queued::Claim(claim()));
        for broken in [
            Order { quantity: 0, ..claim() },
            Order { price: -1, ..claim() },
            Order { currency: "YUAN".into(), ..claim() },
            Order { buyer: String::new(), ..claim() },
            Order { pay_by_ms: Some(5), ..claim() },
        ] {
            assert_matches!(read_back(broken), Queued::Unreadable(_));
        }
    }

    #[test]
    fn a_later_form_stops_the_reader() {
        let problem = Message::read("1-0", &[b"basket", &[FORM + 1, 0x90]]).err().unwrap();
        assert!(problem.detail.contains("newer release"));
        assert_matches!(read(&[b"claim", &[FORM + 1, 0x90]]), Queued::Unreadable(_));
    }

    proptest! {
        #[test]
        fn stray_text_is_parked_whole(name in "order|entrant|claim|join", text in "[\t\r\n]?\\PC*") {
            let queued = read(&[name.as_bytes(), text.as_bytes()]);
            let is_kept = matches!(queued, Queued::Unreadable(message) if message.payload == text.as_bytes());
            prop_assert!(is_kept);
        }
    }
}
