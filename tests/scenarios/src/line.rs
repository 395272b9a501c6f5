//! The line: waiting room, draw and waiting list.

use harness::sale::Buyer;
use sha2::{Digest, Sha256};

use crate::prelude::*;

async fn becomes(buyers: &[Buyer], expected: &str) {
    eventually(expected, async || {
        let places = join_all(buyers.iter().map(Buyer::place)).await;
        places.iter().map(|place| text(&place["status"])).collect::<Vec<_>>().join(" ") == expected
    })
    .await;
}

/// Written from docs/line.md alone. It moves the whole list a round at a time, where the engine follows one index.
fn order_from(seed: &str, tickets: Vec<String>) -> Vec<String> {
    let hash = |text: &str| hex::encode(Sha256::digest(text));
    let list_hash = tickets.iter().fold(hash(seed), |so_far, ticket| hash(&(so_far + ticket)));
    let (key, mut order) = (Sha256::digest(format!("{seed}{list_hash}")).to_vec(), tickets);
    let count = order.len();
    for round in 0..90_u8 {
        let prefix = [&key[..], &[round]].concat();
        let pivot = u64::from_be_bytes(Sha256::digest(&prefix)[..8].try_into().unwrap()) as usize % count;
        for index in 0..count {
            let partner = (pivot + count - index) % count;
            if index > partner && Sha256::digest([&prefix[..], &(index as u32).to_be_bytes()].concat())[0] % 2 == 1 {
                order.swap(index, partner);
            }
        }
    }
    order
}

#[tokio::test]
async fn anyone_can_work_out_the_order_from_the_proof() {
    let stack = Stack::start().await;
    let settings = json!({"starts_at": in_seconds(600.0), "line": {"turn_seconds": 600}});
    let early = stack.open_sale(1, &settings).await;
    let proof =
        async |query: &str| stack.api.get(&early.path(&format!("/line/proof?{query}"))).insist().await.expect(200);
    let promised = proof("").await;
    assert_eq!((&promised["seed"], &promised["data"]), (&Value::Null, &json!([])));

    let (sale, buyers) = Sale::draft(&stack.api, "drop", 1).with(&settings).line_up(150).await;
    let late = sale.buyer("late");
    late.request("POST", "/line").await.expect(201);
    eventually("a late place", async || late.place().await["position"] == 151).await;
    let (first, rest) = (proof("limit=100").await, proof("after=100").await);
    assert_eq!((&first["next"], &rest["next"]), (&json!("100"), &Value::Null));
    assert_eq!(hex::encode(Sha256::digest(text(&first["seed"]))), promised["seed_hash"]);
    let tickets = [&first, &rest]
        .iter()
        .flat_map(|page| page["data"].as_array().unwrap())
        .map(|ticket| text(ticket).into())
        .collect();
    let expected = order_from(text(&first["seed"]), tickets);

    let tickets_by_place = async || join_all(buyers.iter().map(Buyer::place)).await;
    let before = tickets_by_place().await;
    assert_eq!(before.iter().map(|place| text(&place["ticket"])).collect::<Vec<_>>(), expected);

    stack.redis.tell_all(&["FLUSHALL"]).await;
    for (before, after) in before.iter().zip(tickets_by_place().await) {
        assert_eq!((&before["ticket"], &before["position"]), (&after["ticket"], &after["position"]));
    }
    assert_eq!(proof("limit=100").await, first);
}

#[tokio::test]
async fn turns_follow_the_stock_and_nobody_buys_out_of_turn() {
    let shop = Receiver::start().await.unwrap();
    let stack = Plan::new().await.webhooks_to(&shop).start().await;
    let (mut sale, buyers) =
        Sale::draft(&stack.api, "drop", 2).with(&json!({"line": {"turn_seconds": 600}})).line_up(5).await;
    becomes(&buyers, "your_turn your_turn waiting waiting waiting").await;
    let again = buyers[4].request("POST", "/line").await.expect(200);
    assert_eq!((&again["position"], &again["ahead"], &again["secured"]), (&json!(5), &json!(2), &json!(true)));
    buyers[2].ask_token().await.refused(403, "not_your_turn");
    sale.buyer("stranger").ask_token().await.refused(403, "not_your_turn");
    sale.admin("POST", "/orders").json(&json!({"orders": [{"buyer": "a", "key": "1"}]})).await.refused(409, "conflict");
    sale.clone().with(&json!({"line": null})).put().await.refused(409, "conflict");

    let spare = buyers[0].token().await;
    let given_up = buyers[0].win_one().await;
    becomes(&buyers, "served your_turn waiting waiting waiting").await;
    buyers[0].cancel(&given_up).await.expect(200);
    becomes(&buyers, "served your_turn your_turn waiting waiting").await;
    buyers[0].purchase(&spare).await.refused(403, "not_your_turn");
    sale.edit(&json!({"items": [item("42", 3)]})).await;
    becomes(&buyers, "served your_turn your_turn your_turn waiting").await;

    for buyer in &buyers[1..4] {
        sale.pay(&buyer.win_one().await, &buyer.id).await.expect(200);
    }
    assert_eq!(buyers[4].place().await["state"], "sold_out");
    eventually("an event for each turn", async || shop.of_type("line.turn").len() == 4).await;
    assert!(
        shop.of_type("line.turn")
            .iter()
            .any(|event| event.json["data"]["buyer"] == buyers[3].id && event.json["data"]["position"] == 4)
    );
    assert_eq!(sale.audited_units().await, [0, 0, 3]);
}

#[tokio::test]
async fn the_line_moves_on_when_everyone_whose_turn_it_is_vanishes() {
    let stack = Stack::start().await;
    let (sale, buyers) =
        Sale::draft(&stack.api, "drop", 2).with(&json!({"line": {"turn_seconds": 4}})).line_up(6).await;
    becomes(&buyers, "missed missed missed missed your_turn your_turn").await;
    join(buyers[4].win_one(), buyers[5].win_one()).await;
    assert_eq!(sale.audited_units().await, [0, 2, 0]);
}

#[tokio::test]
async fn a_draw_closes_at_the_start_and_a_pause_costs_no_turn() {
    let stack = Stack::start().await;
    let (mut sale, buyers) = Sale::draft(&stack.api, "drop", 1)
        .with(&json!({"line": {"turn_seconds": 5, "closes_at_start": true}}))
        .line_up(2)
        .await;
    sale.edit(&json!({"paused": true})).await;
    sale.buyer("late").request("POST", "/line").await.refused(409, "ended");
    sale.buyer("late").request("GET", "/line").await.refused(404, "not_found");

    sleep_ms(5500).await;
    sale.edit(&json!({"paused": false, "hold_seconds": 1, "grace_seconds": 0})).await;
    eventually("the first to buy", async || is_win(&buyers[0].try_to_buy().await)).await;
    // The hold expires, and the line is the waiting list.
    becomes(&buyers, "served your_turn").await;
}
