//! A sale and its buyers, in the words that scenarios use.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{
    api::{Api, Reply, Request},
    eventually, now_ms, wait_for,
};

const CROWD_CONNECTIONS: usize = 128;

#[derive(Clone)]
pub struct Sale {
    pub api: Api,
    pub id: String,
    pub settings: Value,
}

#[derive(Clone)]
pub struct Buyer {
    pub sale: Sale,
    pub id: String,
    pub jwt: String,
}

/// RFC 3339, so many seconds from now.
pub fn in_seconds(seconds: f64) -> String {
    jiff::Timestamp::from_millisecond(now_ms() + (seconds * 1000.0) as i64).unwrap().to_string()
}

pub fn item(sku: &str, stock: i64) -> Value {
    json!({"sku": sku, "name": format!("Size {sku}"), "price": 59_900, "stock": stock})
}

/// The text of a JSON string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// Runs `visit` for each of `count` people, many at once.
pub async fn crowd<T, Visit: Future<Output = T>>(count: usize, visit: impl FnMut(usize) -> Visit) -> Vec<T> {
    stream::iter(0..count).map(visit).buffer_unordered(CROWD_CONNECTIONS).collect().await
}

impl Sale {
    /// Open now, with one item, long holds and no repeat window. Nothing is sent yet.
    pub fn draft(api: &Api, id: &str, stock: i64) -> Self {
        let settings = json!({
            "title": "Aurora runner", "currency": "CNY", "starts_at": in_seconds(-60.0), "ends_at": in_seconds(7200.0),
            "items": [item("42", stock)], "hold_seconds": 3600, "limits": {"repeat_seconds": 0},
        });
        Self { api: api.clone(), id: id.into(), settings }
    }

    pub fn with(mut self, changes: &Value) -> Self {
        self.settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self
    }

    /// The same sale, as other processes serve it.
    pub fn through(&self, api: Api) -> Self {
        Self { api, ..self.clone() }
    }

    pub fn put(&self) -> Request {
        self.admin("PUT", "").json(&self.settings)
    }

    pub fn patch(&self, changes: &Value) -> Request {
        self.admin("PATCH", "").header("content-type", "application/merge-patch+json").body(changes.to_string())
    }

    pub fn restock(&self, sku: &str, add: i64, key: &str) -> Request {
        self.admin("POST", "/restock").json(&json!({"sku": sku, "add": add, "key": key}))
    }

    pub async fn create(self) -> Self {
        let reply = self.put().insist().await;
        assert!(matches!(reply.status, 200 | 201), "{}", reply.text());
        self
    }

    /// Creates a sale that has a line. `count` buyers join before its start, and are given back in the order of their places.
    pub async fn line_up(self, count: usize) -> (Self, Vec<Buyer>) {
        let mut sale = self.with(&json!({"starts_at": in_seconds(600.0)})).create().await;
        crowd(count, async |buyer| sale.buyer(buyer).request("POST", "/line").await.expect(201)).await;
        sale.drained().await;
        sale.edit(&json!({"starts_at": in_seconds(0.0)})).await;
        eventually("the shuffle", async || sale.buyer(0).place().await["position"].is_number()).await;
        let mut places =
            crowd(count, async |buyer| (sale.buyer(buyer).place().await["position"].as_u64(), sale.buyer(buyer))).await;
        places.sort_by_key(|(position, _)| *position);
        (sale, places.into_iter().map(|(_, buyer)| buyer).collect())
    }

    pub async fn edit(&mut self, changes: &Value) {
        *self = self.clone().with(changes);
        self.put().insist().await.expect(200);
    }

    pub fn key(&self, name: &str) -> String {
        format!("stampede:{{{}}}:{name}", self.id)
    }

    pub fn path(&self, rest: &str) -> String {
        format!("/api/sales/{}{rest}", self.id)
    }

    pub fn admin(&self, method: &str, rest: &str) -> Request {
        self.api.admin(method, &format!("/sales/{}{rest}", self.id))
    }

    pub fn buyer(&self, id: impl std::fmt::Display) -> Buyer {
        let id = id.to_string();
        let jwt = domain::jwt::sign(&self.api.buyer_secret, &id, &self.id, now_ms() + 86_400_000);
        Buyer { sale: self.clone(), id, jwt }
    }

    pub async fn status(&self) -> Value {
        self.api.get(&self.path("")).insist().await.expect(200)
    }

    pub async fn available(&self) -> i64 {
        self.status().await["items"].as_array().unwrap().iter().map(|item| item["available"].as_i64().unwrap()).sum()
    }

    pub async fn orders(&self) -> Vec<Value> {
        self.api.list(&format!("/sales/{}/orders", self.id)).await
    }

    pub async fn refunds(&self) -> Vec<Value> {
        self.api.list(&format!("/sales/{}/refunds", self.id)).await
    }

    pub fn pay(&self, order: &Value, payment_id: &str) -> Request {
        self.admin("POST", &format!("/orders/{}/pay", text(&order["id"]))).json(&json!({"payment_id": payment_id}))
    }

    pub fn extend(&self, order: &Value, pay_by: &str) -> Request {
        self.admin("POST", &format!("/orders/{}/extend", text(&order["id"]))).json(&json!({"pay_by": pay_by}))
    }

    pub fn cancel(&self, order: &Value) -> Request {
        self.admin("POST", &format!("/orders/{}/cancel", text(&order["id"])))
    }

    /// One unit for each of these numbered buyers, through the bulk endpoint.
    pub async fn sell_to(&self, buyers: std::ops::Range<usize>) {
        for first in buyers.clone().step_by(1000) {
            let order = |buyer: usize| json!({"buyer": format!("buyer-{buyer}"), "key": "first"});
            let orders: Vec<_> = (first..buyers.end.min(first + 1000)).map(order).collect();
            let answers = self.admin("POST", "/orders").json(&json!({"orders": orders})).insist().await.expect(200);
            assert!(
                answers["data"].as_array().unwrap().iter().all(|answer| answer["id"].is_string()),
                "{}",
                answers["data"][0]
            );
        }
    }

    pub async fn audit(&self) -> Value {
        self.admin("GET", "/audit").insist().await.expect(200)
    }

    /// Waits until no claim is pending.
    pub async fn drained(&self) {
        let is_drained = || async {
            let view = self.admin("GET", "").await.json;
            (view["backlog"] == 0 && view["pending"] == 0 && view["state"] != "recovering").then_some(())
        };
        wait_for("the backlog to empty", is_drained).await.unwrap();
    }

    /// Gives the units available, held and sold once nothing is pending, and fails unless the audit is clean.
    pub async fn audited_units(&self) -> [i64; 3] {
        self.drained().await;
        let audit = self.audit().await;
        assert_eq!(
            (&audit["ok"], &audit["problems"], &audit["pending"]),
            (&json!(true), &json!([]), &json!(0)),
            "{audit}"
        );
        ["available", "held", "sold"].map(|count| audit[count].as_i64().unwrap())
    }
}

impl Buyer {
    /// `rest` is what follows the sale's path.
    pub fn request(&self, method: &str, rest: &str) -> Request {
        self.sale.api.request(method, &self.sale.path(rest)).bearer(&self.jwt)
    }

    pub async fn place(&self) -> Value {
        self.request("GET", "/line").insist().await.expect(200)
    }

    pub fn ask_token(&self) -> Request {
        self.request("POST", "/tokens")
    }

    /// Gives the purchase URL.
    pub async fn token(&self) -> String {
        text(&self.ask_token().insist().await.expect(201)["purchase_url"]).into()
    }

    pub fn purchase(&self, url: &str) -> Request {
        self.sale.api.request("POST", url).bearer(&self.jwt)
    }

    /// Both steps. Gives the first refusal, or the purchase's reply.
    pub async fn try_for(&self, choice: &Value) -> Reply {
        let grant = self.ask_token().insist().await;
        match grant.json["purchase_url"].as_str() {
            Some(url) => self.purchase(url).json(choice).insist().await,
            None => grant,
        }
    }

    pub async fn try_to_buy(&self) -> Reply {
        self.try_for(&json!({})).await
    }

    /// Gives the order once it is confirmed.
    pub async fn win(&self, choice: &Value) -> Value {
        let reply = self.try_for(choice).await;
        assert!(matches!(reply.status, 200 | 202), "{}", reply.text());
        self.sees(&reply.json, "confirmed").await
    }

    pub async fn win_one(&self) -> Value {
        self.win(&json!({})).await
    }

    pub fn poll(&self, order: &Value) -> Request {
        self.request("GET", &format!("/orders/{}", text(&order["id"])))
    }

    /// Polls until the order has this status.
    pub async fn sees(&self, order: &Value, status: &str) -> Value {
        let poll = || async { Some(self.poll(order).await.json).filter(|order| order["status"] == status) };
        wait_for(&format!("an order to be {status}"), poll).await.unwrap()
    }

    pub fn cancel(&self, order: &Value) -> Request {
        self.request("POST", &format!("/orders/{}/cancel", text(&order["id"])))
    }
}
