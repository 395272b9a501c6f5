//! What the shop is told.

use crate::prelude::*;

#[tokio::test]
async fn each_change_is_sent_and_passes_the_reference_verifier() {
    let shop = Receiver::start().await.unwrap();
    let mut stack = Plan::new().await.webhooks_to(&shop).start().await;
    let mut sale = stack.open_sale(3, &json!({"title": "极光"})).await;
    let order = sale.buyer("安").win_one().await;
    let paid = sale.pay(&order, "p").await.expect(200);
    sale.cancel(&order).await.expect(200);
    stack.stop_drain(&sale).await;
    sale.sell_to(0..2).await;
    sale.edit(&json!({"items": [item("42", 1)], "hold_seconds": 1, "grace_seconds": 0})).await;
    stack.resume_drain(&sale).await;

    eventually("seven events", async || shop.count() == 7).await;
    let verifier = standardwebhooks::Webhook::new(&stack.app.variables["webhook_secret"]).unwrap();
    shop.received().iter().for_each(|event| verifier.verify(&event.body, &event.headers).unwrap());
    let kinds = ["order.confirmed", "order.rejected", "order.paid", "order.expired", "order.cancelled", "refund.due"];
    assert_eq!(kinds.map(|kind| shop.of_type(kind).len()), [2, 1, 1, 1, 1, 1]);
    assert_eq!(
        shop.of_type("order.paid")[0].json,
        json!({"type": "order.paid", "timestamp": paid["paid_at"], "data": paid})
    );
    assert_eq!(shop.of_type("refund.due")[0].json["data"], sale.refunds().await[0]);
}

#[tokio::test]
async fn both_secrets_sign_while_one_is_being_changed() {
    let (shop, previous) = (Receiver::start().await.unwrap(), "whsec_a2tra2tra2tra2tra2tra2tra2tra2tr");
    let stack = Plan::new().await.webhooks_to(&shop).set("webhook_secret_previous", previous).start().await;
    stack.open_sale(1, &json!({})).await.sell_to(0..1).await;
    eventually("the event", async || shop.count() == 1).await;
    for secret in [previous, &stack.app.variables["webhook_secret"]] {
        let event = &shop.received()[0];
        standardwebhooks::Webhook::new(secret).unwrap().verify(&event.body, &event.headers).unwrap();
    }
}

#[tokio::test]
async fn only_the_chosen_types_are_sent() {
    let shop = Receiver::start().await.unwrap();
    let stack = Plan::new().await.webhooks_to(&shop).set("webhook_events", " Order.Paid, refund.due,").start().await;
    let sale = stack.open_sale(1, &json!({})).await;
    sale.pay(&sale.buyer("ann").win_one().await, "p").await.expect(200);
    eventually("the payment's event", async || shop.of_type("order.paid").len() == 1).await;
    assert_eq!(stack.api.list("/events").await.len(), 1);
}

#[tokio::test]
async fn a_failing_delivery_is_retried_alerted_given_up_and_sent_again() {
    let (shop, pager) = (Receiver::start().await.unwrap(), Receiver::start().await.unwrap());
    let mut plan = Plan::new().await.webhooks_to(&shop);
    plan.0.app.reach("alert_url", "alert_allow", &pager.url).unwrap();
    let stack = plan.start().await;
    shop.answer_with(Some(503));
    stack.open_sale(2, &json!({})).await.sell_to(0..2).await;

    eventually("a retry of each", async || shop.count() >= 4).await;
    let failed = stack.api.list("/events?status=failed").await;
    assert_eq!((failed.len(), text(&failed[0]["last_error"]), pager.count()), (2, "The receiver answered 503.", 0));
    let waits = stack.sql("SELECT alert_due_ms - created_ms BETWEEN 60000 AND 90000 FROM stampede_events").await;
    assert_eq!(waits, [["1"], ["1"]]);

    // A minute passes for one event, and then for the other, which falls within the alert's own minute.
    stack.sql("UPDATE stampede_events SET alert_due_ms = 1 WHERE number = 1").await;
    eventually("an alert", async || pager.of_type("webhook.failing").len() == 1).await;
    stack.sql("UPDATE stampede_events SET alert_due_ms = 1 WHERE number = 2").await;
    // Three days pass.
    eventually("an alert on giving up", async || {
        stack
            .sql("UPDATE stampede_events SET attempts = 18, next_attempt_ms = 1 WHERE number = 1 AND attempts < 18")
            .await;
        pager.of_type("webhook.abandoned").len() == 1
    })
    .await;
    assert_eq!(pager.count(), 2);
    let abandoned = stack.api.list("/events?status=failed").await.remove(1);
    assert_eq!(abandoned["next_attempt_at"], Value::Null);

    shop.answer_with(Some(200));
    let id = text(&abandoned["id"]);
    stack.api.admin("POST", &format!("/events/{id}/retry")).await.expect(200);
    eventually("the resend", async || {
        shop.received().iter().any(|event| event.answer == Some(200) && event.id() == id)
    })
    .await;
    assert!(shop.received().iter().all(|event| failed.iter().any(|listed| listed["id"] == event.id())));
}

#[tokio::test]
async fn a_receiver_that_hangs_delays_no_order() {
    let shop = Receiver::start().await.unwrap();
    let stack = Plan::new().await.webhooks_to(&shop).start().await;
    let sale = stack.open_sale(100, &json!({})).await;
    shop.answer_with(None);
    sale.buyer("first").win_one().await;
    eventually("a delivery to hang", async || shop.count() == 1).await;

    sale.buyer("second").win_one().await;
    assert_eq!(stack.api.list("/events?status=failed").await.len(), 0, "the order waited for the delivery to fail");
    eventually("its deadline", async || !stack.api.list("/events?status=failed").await.is_empty()).await;
}

#[tokio::test]
async fn a_receiver_that_hangs_on_some_events_gets_all_the_others_meanwhile() {
    let shop = Receiver::start().await.unwrap();
    shop.hang_on(|event| text(&event["data"]["buyer"]).ends_with("07"));
    let stack = Plan::new().await.webhooks_to(&shop).start().await;
    stack.open_sale(500, &json!({})).await.sell_to(0..500).await;
    eventually("every event to be sent", async || shop.count() >= 500).await;
    assert_eq!(stack.api.list("/events?status=failed").await.len(), 0, "the others waited for one to fail");
}
