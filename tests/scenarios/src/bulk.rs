//! A shop's backend buys for its users.

use crate::prelude::*;

#[tokio::test]
async fn each_wish_gets_its_own_answer_and_a_key_acts_as_a_token() {
    let stack = Stack::start().await;
    let limits = json!({"repeat_seconds": 600, "per_second": 0.01});
    let sale = stack.open_sale(4, &json!({"per_buyer_limit": 2, "limits": limits})).await;
    let orders = json!({"orders": [
        {"buyer": "ann", "key": "1"},
        {"buyer": "ann", "key": "1", "sku": "42", "quantity": 1},
        {"buyer": "ann", "key": "1", "quantity": 2},
        {"buyer": "ann", "key": "2"},
        {"buyer": "ann", "key": "3"},
        {"buyer": "", "key": "1"},
        {"buyer": "bob", "key": "1"},
        {"buyer": "cat", "key": "1", "quantity": 2},
    ]});
    let send =
        async || sale.admin("POST", "/orders").json(&orders).await.expect(200)["data"].as_array().unwrap().clone();
    let outcomes = |answers: &[Value]| {
        answers.iter().map(|answer| text(answer.get("code").unwrap_or(&answer["status"]))).collect::<Vec<_>>().join(" ")
    };

    let first = send().await;
    assert_eq!(outcomes(&first), "pending pending token_used pending limit_reached invalid pending not_enough_left");
    assert_eq!(first[0], first[1]);
    assert_eq!(sale.audited_units().await, [1, 3, 0]);
    let again = send().await;
    assert_eq!(outcomes(&again), outcomes(&first).replace("pending", "confirmed"));
    assert_eq!(again[6]["id"], first[6]["id"]);
    sale.buyer("ann").try_to_buy().await.refused(409, "limit_reached");
}

#[tokio::test]
async fn a_thousand_at_a_time_and_no_more() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(1500, &json!({})).await;
    let send = |buyers: std::ops::Range<i32>| {
        let orders: Vec<_> = buyers.map(|buyer| json!({"buyer": buyer.to_string(), "key": "k"})).collect();
        sale.admin("POST", "/orders").json(&json!({"orders": orders})).insist()
    };
    send(0..1001).await.refused(413, "too_large");
    let replies = join_all([send(0..1000), send(500..1500), send(1000..2000)]).await;
    let answers: Vec<_> =
        replies.iter().flat_map(|reply| reply.expect(200)["data"].as_array().unwrap().clone()).collect();
    let orders: Vec<_> = answers.into_iter().filter(|answer| answer["code"] != "all_held").collect();
    assert_eq!((distinct(&orders, "id"), sale.audited_units().await), (1500, [0, 1500, 0]));
}
