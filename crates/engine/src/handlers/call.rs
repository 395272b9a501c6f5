//! A request as a handler sees it: who sent it, and what it holds.

use std::rc::Rc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{
    app::{App, entries},
    domain::{address, buyer, check, order::is_derived_id},
    gate::Gate,
    problem::{Code, Result},
};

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

pub struct Call {
    pub app: &'static App,
    pub incoming: Rc<dyn Incoming>,
    pub sale: String,
    /// The path's other parameter.
    pub id: String,
    pub(super) query: String,
}

impl Call {
    pub(super) fn gate(&self) -> Gate<'_> {
        Gate { app: self.app, sale: &self.sale }
    }

    pub(super) fn query<T: DeserializeOwned>(&self) -> Result<T> {
        check::query(&self.query)
    }

    pub(super) fn order_id(&self) -> Result<&str> {
        if is_derived_id(&self.id) { Ok(&self.id) } else { Err(Code::OrderNotFound.into()) }
    }

    pub(super) async fn body(&self, max_bytes: usize) -> Result<Vec<u8>> {
        let too_large = || Code::TooLarge.because(format!("The body must be at most {max_bytes} bytes long."));
        match self.incoming.text("content-length").parse::<usize>() {
            Ok(0) => Ok(Vec::new()),
            Ok(length) if length > max_bytes => Err(too_large()),
            _ => {
                let body = self.incoming.body(max_bytes).await;
                let body = body.map_err(|_| Code::Malformed.because("The body was cut short."))?;
                if body.len() > max_bytes { Err(too_large()) } else { Ok(body) }
            }
        }
    }

    pub(super) async fn buyer(&self) -> Result<String> {
        let secret = self.app.secret("buyer_secret").await?;
        buyer::verify(&self.bearer()?, &secret, &self.sale, self.app.host.now_ms())
    }

    pub(super) async fn require_operator(&self) -> Result<()> {
        let expected = self.app.secret("admin_token").await?;
        // Digests have one length, so the comparison's time tells nothing.
        let is_operator: bool = Sha256::digest(&*expected).ct_eq(&Sha256::digest(self.bearer()?)).into();
        if is_operator { Ok(()) } else { Err(Code::Unauthorized.because("This is not the admin token.")) }
    }

    /// The address that limits count against, to be worked out if a sale needs it.
    pub(super) async fn address(&self) -> Result<Box<dyn Fn() -> String>> {
        let (proxies, incoming) = (self.app.variable("trusted_proxies").await?, self.incoming.clone());
        Ok(Box::new(move || {
            let trusted: Vec<_> = entries(&proxies).filter_map(address::parse_network).collect();
            // A client can send this header too. Spin's own value comes last.
            let peers = incoming.text("spin-client-addr");
            let peer = peers.rsplit(',').next().unwrap_or_default();
            address::client(peer, &incoming.text("x-forwarded-for"), &trusted).unwrap_or_default()
        }))
    }

    fn bearer(&self) -> Result<String> {
        match self.incoming.text("authorization").trim().split_once(' ') {
            Some((scheme, credential)) if scheme.eq_ignore_ascii_case("bearer") => Ok(credential.trim().into()),
            _ => Err(Code::Unauthorized.into()),
        }
    }
}
