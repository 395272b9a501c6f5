//! Numbered buyers, and the requests that they send to one sale.

use std::{
    cell::{Cell, RefCell},
    ops::Range,
    time::Instant,
};

use anyhow::Result;
use futures::future::join;
use process::waiting::sleep_ms;
use serde_json::json;

use crate::load::{Connection, Latencies, Load, Measured, Target, bearer};

pub const MINIMAL: &str = "Prefer: return=minimal\r\n";

#[derive(Clone)]
pub struct Crowd {
    pub target: Target,
    pub sale: String,
    admin_token: String,
    buyer_secret: String,
}

impl Crowd {
    pub fn new(target: &Target, sale: &str, admin_token: &str, buyer_secret: &str) -> Self {
        Self {
            target: target.clone(),
            sale: sale.into(),
            admin_token: admin_token.into(),
            buyer_secret: buyer_secret.into(),
        }
    }

    pub fn aimed_at(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Each buyer's header.
    pub fn sign_in(&self, buyers: Range<usize>) -> Vec<String> {
        let expires_ms = jiff::Timestamp::now().as_millisecond() + 86_400_000;
        let sign = |buyer| domain::jwt::sign(&self.buyer_secret, &format!("buyer-{buyer}"), &self.sale, expires_ms);
        buyers.map(|buyer| bearer(&sign(buyer))).collect()
    }

    /// `rest` is what follows the sale's path.
    pub fn request(&self, method: &str, rest: &str, headers: &str) -> Vec<u8> {
        self.target.request(method, &format!("/api/sales/{}{rest}", self.sale), headers, "")
    }

    pub fn admin(&self, method: &str, rest: &str, body: &str) -> Vec<u8> {
        self.target.request(method, &format!("/api/admin/sales/{}{rest}", self.sale), &bearer(&self.admin_token), body)
    }

    /// Asks for a token. Gives the purchase to send, or the status of the refusal.
    pub async fn token(&self, connection: &mut Connection<'_>, buyer: &str, wish: &str) -> Result<Vec<u8>, u16> {
        let status = connection.send(&self.request("POST", "/tokens", buyer)).await;
        self.purchase_after(status, connection, buyer, wish)
    }

    pub fn purchase_after(&self, status: u16, granted: &Connection, buyer: &str, wish: &str) -> Result<Vec<u8>, u16> {
        let url = granted.first_text().filter(|_| status == 201);
        url.map(|url| self.target.request("POST", url, &format!("{buyer}{wish}"), "")).ok_or(status)
    }

    pub async fn with_tokens(&self, buyers: Range<usize>, wish: &str) -> Result<Vec<Vec<u8>>> {
        let (buyers, purchases) = (self.sign_in(buyers), RefCell::new(Vec::new()));
        let fetch = async |connection: &mut Connection<'_>, turn: usize| {
            let purchase = self.token(connection, &buyers[turn], wish).await;
            purchase.map(|purchase| purchases.borrow_mut().push(purchase)).err().unwrap_or(201)
        };
        Load::of(buyers.len()).run(&self.target, fetch).await.all_ok()?;
        Ok(purchases.take())
    }

    /// Both steps, for each buyer. The first is written before the clock starts, as the rivals' requests are.
    pub async fn rush(&self, load: Load, buyers: &[String]) -> Measured {
        let asks: Vec<_> = buyers.iter().map(|buyer| self.request("POST", "/tokens", buyer)).collect();
        load.run(&self.target, async |connection, turn| {
            let status = connection.send(&asks[turn]).await;
            match self.purchase_after(status, connection, &buyers[turn], MINIMAL) {
                Ok(purchase) => connection.send(&purchase).await,
                Err(status) => status,
            }
        })
        .await
    }

    pub fn bulk(&self, buyers: Range<usize>) -> Vec<Vec<u8>> {
        let wishes: Vec<_> = buyers.map(|buyer| json!({"buyer": format!("buyer-{buyer}"), "key": "1"})).collect();
        wishes
            .chunks(1000)
            .map(|orders| self.admin("POST", "/orders", &json!({"orders": orders}).to_string()))
            .collect()
    }

    /// While `work` runs, one more buyer at a time buys and polls. Gives their times from purchase to `confirmed`.
    pub async fn with_probes<T>(&self, pause_ms: u64, work: impl Future<Output = T>) -> (T, Latencies) {
        let is_over = Cell::new(false);
        let probe = async {
            let (mut connection, mut times) = (self.target.connection(), Vec::new());
            for number in (100_000_000..).take_while(|_| !is_over.get()) {
                times.extend(self.probe(&mut connection, &self.sign_in(number..number + 1)[0]).await);
                sleep_ms(if is_over.get() { 0 } else { pause_ms }).await;
            }
            Latencies(times)
        };
        join(async { (work.await, is_over.set(true)).0 }, probe).await
    }

    async fn probe(&self, connection: &mut Connection<'_>, buyer: &str) -> Option<f64> {
        let purchase = self.token(connection, buyer, "").await.ok()?;
        let started = Instant::now();
        connection.send(&purchase).await;
        let poll = self.request("GET", &format!("/orders/{}", connection.json()["id"].as_str()?), buyer);
        while connection.json()["status"] != "confirmed" && started.elapsed().as_secs() < 60 {
            sleep_ms(10).await;
            connection.send(&poll).await;
        }
        Some(started.elapsed().as_secs_f64() * 1000.0)
    }
}
