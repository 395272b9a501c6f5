//! The secret part of a purchase URL: a nonce and an expiry, tagged for one sale and one buyer.

use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;

use crate::{order::derive_id, time::SECOND_MS};

pub const LIFE_MS: i64 = 120 * SECOND_MS;

/// Eight bytes of nonce, eight of expiry and sixteen of tag.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token([u8; 32]);

impl Token {
    pub fn issue(key: &str, sale: &str, buyer: &str, nonce: u64, expires_ms: i64) -> Self {
        let mut token = Self([0; 32]);
        token.0[..8].copy_from_slice(&nonce.to_be_bytes());
        token.0[8..16].copy_from_slice(&expires_ms.to_be_bytes());
        let tag = token.mac(key, sale, buyer).finalize().into_bytes();
        token.0[16..].copy_from_slice(&tag);
        token
    }

    pub fn parse(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }

    pub fn text(&self) -> String {
        hex::encode(self.0)
    }

    pub fn expires_ms(&self) -> i64 {
        i64::from_be_bytes(self.0[8..16].try_into().expect("the range is eight bytes long"))
    }

    /// Compares in constant time.
    pub fn is_signed_with(&self, key: &str, sale: &str, buyer: &str) -> bool {
        self.mac(key, sale, buyer).verify_slice(&self.0[16..]).is_ok()
    }

    /// The tag is part of it, so an altered token replays nothing.
    pub fn order_id(&self, sale: &str, buyer: &str) -> String {
        derive_id(&["token", sale, buyer, &self.text()])
    }

    fn mac(&self, key: &str, sale: &str, buyer: &str) -> Hmac<Md5> {
        let mac = Hmac::<Md5>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        // A sale's id has no slash, so the parts cannot be cut another way.
        mac.chain_update(&self.0[..16]).chain_update(sale).chain_update("/").chain_update(buyer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Stored orders have these ids, and a retry after an upgrade must find them.
    #[test]
    fn a_token_and_its_order_id_have_their_known_values() {
        let token = Token::issue("key", "drop", "安", 0x0123_4567_89ab_cdef, 1_813_320_000_000);
        assert_eq!(token.text(), "0123456789abcdef000001a6324b6200fe6f8e5832b7b63151f23ecb0dae8b1a");
        assert_eq!(token.order_id("drop", "安"), "addc9a5f533ec4323e17496d3285c1a3");
    }

    proptest! {
        #[test]
        fn a_token_serves_only_its_key_sale_and_buyer(buyer in ".+", nonce: u64, expires_ms: i64, bit in 0..256_usize) {
            let token = Token::parse(&Token::issue("key", "sale", &buyer, nonce, expires_ms).text()).unwrap();
            prop_assert_eq!(token.expires_ms(), expires_ms);
            prop_assert!(token.is_signed_with("key", "sale", &buyer));
            prop_assert!(!token.is_signed_with("other", "sale", &buyer));
            let shifted = format!("e{buyer}");
            prop_assert!(!token.is_signed_with("key", "sal", &shifted));
            prop_assert!(!token.is_signed_with("key", "sale", &shifted));

            let mut altered = token;
            altered.0[bit / 8] ^= 1 << (bit % 8);
            prop_assert!(!altered.is_signed_with("key", "sale", &buyer));
            prop_assert_ne!(altered.order_id("sale", &buyer), token.order_id("sale", &buyer));
        }
    }
}
