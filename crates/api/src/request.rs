//! A request as a handler sees it: who sent it, and what it holds.

use std::rc::Rc;

use async_trait::async_trait;
use domain::{
    jwt,
    order::is_derived_id,
    problem::{Code, Result},
};
use gate::{Address, Gate};
use host::{list_items, network};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use work::Engine;

use crate::{
    address,
    input::{self, NoFields},
};

const MAX_IDLE_BODY_BYTES: usize = 4096;

/// Each call across the component boundary costs, so nothing is read before a handler asks for it.
#[async_trait(?Send)]
pub trait Incoming {
    /// Every value sent under this name.
    fn header(&self, name: &str) -> Vec<Vec<u8>>;
    /// Stops reading once it has more than `max_bytes`.
    async fn body(&self, max_bytes: usize) -> anyhow::Result<Vec<u8>>;
}

impl dyn Incoming + '_ {
    /// Several values are joined with commas.
    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.header(name).join(&b',')).into()
    }
}

pub struct Request {
    pub engine: &'static Engine,
    pub incoming: Rc<dyn Incoming>,
    pub sale: String,
    /// The path's other parameter.
    pub id: String,
    pub(crate) query: String,
    pub(crate) buyer: Option<String>,
}

impl Request {
    pub(crate) fn gate(&self) -> Gate<'_> {
        self.engine.gates.of(&self.sale)
    }

    pub(crate) fn query<T: DeserializeOwned>(&self) -> Result<T> {
        input::query(&self.query)
    }

    pub(crate) fn order_id(&self) -> Result<&str> {
        if is_derived_id(&self.id) { Ok(&self.id) } else { Err(Code::OrderNotFound.into()) }
    }

    /// Only a route for buyers has one.
    pub fn buyer(&self) -> Result<&str> {
        self.buyer.as_deref().ok_or(Code::Unauthorized.into())
    }

    pub(crate) async fn json<T: DeserializeOwned>(&self, max_bytes: usize, read_only: &[&str]) -> Result<T> {
        input::json(&self.body(max_bytes).await?, read_only)
    }

    pub(crate) async fn json_or_default<T: DeserializeOwned + Default>(&self, max_bytes: usize) -> Result<T> {
        let body = self.body(max_bytes).await?;
        if body.trim_ascii().is_empty() { Ok(T::default()) } else { input::json(&body, &[]) }
    }

    /// For a route that takes no body. Reading one that is not there costs, so a read has only one that states its length.
    pub(crate) async fn refuse_fields(&self, is_change: bool) -> Result<()> {
        if !is_change && self.incoming.header("content-length").is_empty() {
            return Ok(());
        }
        match self.body(MAX_IDLE_BODY_BYTES).await?.trim_ascii() {
            b"" | b"null" => Ok(()),
            body => input::json::<NoFields>(body, &[]).map(drop),
        }
    }

    async fn body(&self, max_bytes: usize) -> Result<Vec<u8>> {
        let too_large = || Code::TooLarge.because(format!("The body must be at most {max_bytes} bytes long."));
        match self.incoming.text("content-length").parse::<u64>() {
            Ok(0) => Ok(Vec::new()),
            Ok(length) if length > max_bytes as u64 => Err(too_large()),
            _ => {
                let body = self.incoming.body(max_bytes).await;
                let body = body.map_err(|_| Code::Malformed.because("The body was cut short."))?;
                if body.len() > max_bytes { Err(too_large()) } else { Ok(body) }
            }
        }
    }

    /// Each variable costs an instance a call, so none is read before it is needed.
    pub(crate) async fn verify_buyer(&self) -> Result<String> {
        let host = self.engine.host;
        let (secret, jwt, now_ms) = (host.secret("buyer_secret").await?, self.bearer()?, host.now_ms());
        let mut claims = jwt::verify(&jwt, &secret, now_ms)?;
        if claims.is_none()
            && let Some(previous) = host.optional_secret("buyer_secret_previous").await?
        {
            claims = jwt::verify(&jwt, &previous, now_ms)?;
        }
        let claims = claims.ok_or_else(|| jwt::refused("has a wrong signature"))?;
        if claims.has_audience() {
            claims.check_audience(&host.variable("buyer_audience").await?)?;
        }
        claims.buyer_in(&self.sale)
    }

    pub(crate) async fn verify_operator(&self) -> Result<()> {
        let expected = self.engine.host.secret("admin_token").await?;
        are_equal(&expected, &self.bearer()?).ok_or_else(|| Code::Unauthorized.because("This is not the admin token."))
    }

    /// The address that limits count against. Nothing is read until a sale needs it.
    pub(crate) fn address(&self) -> Address {
        let (host, incoming) = (self.engine.host, self.incoming.clone());
        let address = async move {
            let trusted: Vec<_> =
                list_items(&host.variable("trusted_proxies").await?).filter_map(network::parse).collect();
            let peer = address::peer(&host.variable("client_address_header").await?, |name| incoming.text(name));
            Ok(address::client(&peer, &incoming.text("x-forwarded-for"), &trusted))
        };
        Box::pin(address)
    }

    fn bearer(&self) -> Result<String> {
        match self.incoming.text("authorization").trim().split_once(' ') {
            Some((scheme, credential)) if scheme.eq_ignore_ascii_case("bearer") => Ok(credential.trim().into()),
            _ => Err(Code::Unauthorized.into()),
        }
    }
}

/// Digests have one length, so the comparison's time tells nothing of the secret.
pub(crate) fn are_equal(secret: &str, given: &str) -> bool {
    Sha256::digest(secret).ct_eq(&Sha256::digest(given)).into()
}
