//! Holds the history against the final ledger. It reads the tables itself, and shares no code with the engine.

use std::collections::{HashMap, HashSet};

use harness::api::steady_json;

use super::{
    faults::Harm,
    history::{Ask, Exchange, History},
    workload::LIMIT,
};
use crate::prelude::*;

pub struct Ledger {
    /// Status, version, payment id and quantity, by id.
    pub orders: HashMap<String, Vec<String>>,
    /// Ticket and number, by buyer.
    pub entrants: HashMap<String, Vec<String>>,
    stock: i64,
    pub refunded_payments: HashSet<String>,
    /// Every event, oldest first.
    pub events: Vec<Value>,
}

impl Ledger {
    pub async fn read(stack: &Stack) -> Self {
        let column = async |sql| stack.sql(sql).await.into_iter().flatten();
        let orders = stack.sql("SELECT status, version, payment_id, quantity, id FROM stampede_orders").await;
        let entrants = stack.sql("SELECT ticket, number, buyer FROM stampede_entrants").await;
        Self {
            entrants: entrants.into_iter().map(|mut row| (row.pop().unwrap(), row)).collect(),
            orders: orders.into_iter().map(|mut row| (row.pop().unwrap(), row)).collect(),
            stock: column("SELECT SUM(stock) FROM stampede_items").await.collect::<String>().parse().unwrap(),
            refunded_payments: column("SELECT payment_id FROM stampede_refunds").await.collect(),
            events: column("SELECT body FROM stampede_events ORDER BY number")
                .await
                .map(|body| steady_json(body.as_bytes()))
                .collect(),
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = (i64, &Value)> {
        self.events
            .iter()
            .filter(|event| text(&event["type"]).starts_with("order."))
            .map(|event| (ms(&event["timestamp"]), &event["data"]))
    }
}

pub fn check(ledger: &Ledger, history: &History, shop: &Receiver, harm: Harm, available: i64) -> Vec<String> {
    let mut breaches = replay_the_ledger(ledger, history);
    let replies = history.replies.borrow();
    breaches.extend(replies.iter().filter_map(|exchange| check_reply(ledger, exchange, harm)));
    breaches.extend(check_tokens(ledger, history));
    if harm < Harm::Unnoticed {
        breaches.extend(find_false_answers(&replies));
    }

    let paid: i64 =
        ledger.orders.values().filter(|row| row[0] == "paid").map(|row| row[3].parse::<i64>().unwrap()).sum();
    if available != ledger.stock - paid {
        breaches.push(format!("undersold or oversold: {available} available and {paid} paid of {}", ledger.stock));
    }
    let arrived: HashSet<Value> =
        shop.received().into_iter().filter(|event| event.answer < Some(300)).map(|event| event.json).collect();
    breaches.extend(
        ledger.events.iter().filter(|event| !arrived.contains(event)).map(|event| format!("never arrived: {event}")),
    );
    let turns = ledger.events.iter().filter(|event| event["type"] == "line.turn").map(|event| &event["data"]);
    let turn_ends: HashMap<_, _> = turns.map(|turn| (&turn["buyer"], ms(&turn["turn_ends_at"]))).collect();
    let is_out_of_turn =
        |order: &Value| turn_ends.get(&order["buyer"]).is_none_or(|ends_ms| ms(&order["created_at"]) >= *ends_ms);
    let intruders = ledger.changes().filter(|(_, order)| !ledger.entrants.is_empty() && is_out_of_turn(order));
    breaches.extend(intruders.map(|(_, order)| format!("bought out of turn: {order}")));
    if ledger.orders.is_empty() {
        breaches.push("no order was made, so nothing is shown".into());
    }
    breaches
}

/// Stock and limits must have held at every moment, and only money may bring an expired hold back.
fn replay_the_ledger(ledger: &Ledger, history: &History) -> Vec<String> {
    let (mut statuses, mut by_sku, mut by_buyer) = (HashMap::new(), HashMap::new(), HashMap::new());
    let mut breaches = Vec::new();
    for (at_ms, order) in ledger.changes() {
        let status = text(&order["status"]);
        let sign = match (statuses.insert(text(&order["id"]), status), status) {
            (None, "confirmed") | (Some("expired"), "paid") => 1,
            (None, "rejected") | (Some("confirmed"), "paid") => 0,
            (Some("confirmed"), "expired" | "cancelled") | (Some("paid"), "cancelled") => -1,
            (before, _) => return vec![format!("units moved twice: {before:?} became {order}")],
        };
        let stock = history.stock.borrow().iter().rfind(|(asked_ms, _)| *asked_ms <= at_ms).unwrap().1;
        for (totals, field, most, breach) in
            [(&mut by_sku, "sku", stock, "oversold"), (&mut by_buyer, "buyer", LIMIT, "over the limit")]
        {
            let total = totals.entry(text(&order[field])).or_insert(0);
            *total += sign * order["quantity"].as_i64().unwrap();
            if *total > most && sign > 0 {
                breaches.push(format!("{breach}: {total} of {most} with {order}"));
            }
        }
    }
    let unannounced = ledger.orders.iter().filter(|(id, row)| statuses.get(id.as_str()) != Some(&row[0].as_str()));
    breaches.extend(unannounced.map(|(id, row)| format!("no event tells that {id} is {row:?}")));
    breaches
}

fn check_reply(ledger: &Ledger, Exchange { ask, answer, .. }: &Exchange, harm: Harm) -> Option<String> {
    let is_true = match (answer["id"].as_str(), ask) {
        (Some(id), _) if answer["status"] == "pending" => harm > Harm::None || ledger.orders.contains_key(id),
        // No event tells of this change, but one tells of its refund.
        (Some(id), _) if answer["reason"] == "paid_too_late" => {
            ledger.refunded_payments.iter().any(|payment| payment.starts_with(id))
        }
        (Some(id), _) if answer["status"] == "expired" && answer["reason"] == "cancelled_by_operator" => {
            ledger.orders[id][0] == "expired"
        }
        (Some(_), _) if !ledger.changes().any(|(_, order)| order == answer) => false,
        (Some(id), Ask::Pay { payment, .. }) => {
            let row = &ledger.orders[id];
            row[2] == *payment && (row[0] == "paid") != ledger.refunded_payments.contains(payment)
        }
        (None, Ask::Pay { payment, .. }) if answer["code"] == "hold_ended" || answer["code"] == "conflict" => {
            ledger.refunded_payments.contains(payment)
        }
        // Everyone joins after the start, so places are in order of arrival.
        (None, Ask::Place { buyer }) if answer["secured"] == true => ledger
            .entrants
            .get(buyer)
            .is_some_and(|row| row[0] == answer["ticket"] && answer["position"] == row[1].parse::<i64>().unwrap() + 1),
        (Some(_), Ask::Cancel { .. }) => !["confirmed", "paid"].contains(&text(&answer["status"])),
        _ => true,
    };
    (!is_true).then(|| format!("the ledger belies {answer}, the answer to {ask:?}"))
}

/// Each token names at most one order, and each order comes from a token.
fn check_tokens(ledger: &Ledger, history: &History) -> Vec<String> {
    let (last_words, replies) = (history.last_words.borrow(), history.replies.borrow());
    let (mut ids, mut breaches) = (HashMap::new(), Vec::new());
    let all = replies
        .iter()
        .map(|exchange| (&exchange.ask, &exchange.answer))
        .chain(last_words.iter().map(|(ask, answer)| (ask, answer)));
    for (ask, answer) in all {
        if let (Ask::Purchase(token), Some(id)) = (ask, answer["id"].as_str())
            && ids.insert(token, id).is_some_and(|earlier| earlier != id)
        {
            breaches.push(format!("two orders for {token}"));
        }
    }
    let found: HashMap<_, _> = last_words
        .iter()
        .filter_map(|(_, answer)| Some((answer["id"].as_str()?, answer["version"].to_string())))
        .collect();
    let rows: HashMap<_, _> = ledger.orders.iter().map(|(id, row)| (id.as_str(), row[1].clone())).collect();
    if found != rows {
        breaches.push(format!(
            "repeating every attempt finds {} orders, and the ledger has {}, or others",
            found.len(),
            rows.len()
        ));
    }
    breaches
}

/// Once an order was seen in the ledger, no later retry or poll may be refused.
fn find_false_answers(replies: &[Exchange]) -> Vec<String> {
    let (mut known_since, mut order_of) = (HashMap::new(), HashMap::new());
    for Exchange { ask, answer, answered_ms, .. } in replies.iter().filter(|exchange| exchange.answer["id"].is_string())
    {
        if let Ask::Purchase(token) = ask {
            order_of.insert(token, text(&answer["id"]));
        }
        if answer["status"] != "pending" {
            known_since.entry(text(&answer["id"])).or_insert(*answered_ms);
        }
    }
    let is_false = |exchange: &&Exchange| {
        let order = match &exchange.ask {
            Ask::Purchase(token) => order_of.get(token).copied().unwrap_or_default(),
            Ask::Poll { order } => order,
            _ => return false,
        };
        let is_refusal = exchange.answer["status"].as_i64().is_some_and(|status| status != 503);
        is_refusal && known_since.get(order).is_some_and(|since_ms| *since_ms < exchange.asked_ms)
    };
    replies
        .iter()
        .filter(is_false)
        .map(|exchange| format!("a winner was told {} for {:?}", exchange.answer, exchange.ask))
        .collect()
}
