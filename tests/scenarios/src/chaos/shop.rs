//! The shop takes money for confirmed orders, and reports it: in time, late, twice, and through every outage.

use std::time::Duration;

use harness::now_ms;
use rand::{RngExt, rngs::StdRng};

use super::history::{Ask, History, IN_TIME_MS, Payment};
use crate::prelude::*;

/// After this it tries the next process, as a balancer would.
const PATIENCE: Duration = Duration::from_millis(700);

pub async fn take_payment(sale: &Sale, history: &History, order: &Value, dice: &mut StdRng) {
    let (id, pay_by_ms) = (format!("{}-shop", text(&order["id"])), ms(&order["pay_by"]));
    let is_late = dice.random_ratio(1, 4);
    let delay_ms = if is_late { (pay_by_ms - now_ms()).max(0) + 500 } else { 0 } + dice.random_range(300..1000);
    let in_time = usize::from(now_ms() + delay_ms < pay_by_ms - IN_TIME_MS);
    history.unreported.update(|count| count + in_time);
    sleep_ms(delay_ms.unsigned_abs()).await;
    history.unreported.update(|count| count - in_time);

    let first_reported_ms = now_ms();
    let copies = (0..dice.random_range(1..=2)).map(|_| report(sale, history, order, &id, dice.random()));
    join_all(copies).await;
    let order = text(&order["id"]).into();
    history.payments.borrow_mut().push(Payment { id, order, pay_by_ms, first_reported_ms, answered_ms: now_ms() });
}

async fn report(sale: &Sale, history: &History, order: &Value, id: &str, in_a_list: bool) {
    let ask = Ask::Pay { order: text(&order["id"]).into(), payment: id.into() };
    let list = json!({"payments": [{"order": order["id"], "payment_id": id}]});
    for port in sale.api.ports.iter().cycle() {
        let sale = sale.through(sale.api.only(*port));
        let request = if in_a_list { sale.admin("POST", "/payments").json(&list) } else { sale.pay(order, id) };
        let answer = tokio::time::timeout(PATIENCE, history.send(&ask, &request)).await.unwrap_or_default();
        if !answer.is_null() && answer["status"] != 503 {
            return;
        }
        sleep_ms(100).await;
    }
}
