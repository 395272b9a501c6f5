//! The JWT with which a shop vouches for a buyer.

use chrono::DateTime;
use jwt_compact::{
    AlgorithmExt, Claims, Header, UntrustedToken, ValidationError,
    alg::{Hs256, Hs256Key},
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    check,
    problem::{Code, Problem, Result},
    time::SECOND_MS,
    whole,
};

const MAX_JWT_BYTES: usize = 8192;
/// A shop whose clock is a little ahead must not lock its buyers out.
const NOT_BEFORE_LEEWAY_MS: i64 = 60 * SECOND_MS;

#[derive(Clone, Deserialize)]
struct Extensions {
    crit: Option<IgnoredAny>,
}

#[derive(Serialize)]
struct SignedClaims<'a> {
    sub: &'a str,
    sales: [&'a str; 1],
}

/// What a JWT with a sound signature says.
#[derive(Deserialize)]
pub struct BuyerClaims {
    sub: Value,
    sales: Option<Vec<String>>,
    aud: Option<Value>,
}

/// Gives `None` if the JWT was not signed with this secret.
pub fn verify(jwt: &str, secret: &str, now_ms: i64) -> Result<Option<BuyerClaims>> {
    if jwt.len() > MAX_JWT_BYTES {
        return Err(refused("is longer than 8192 bytes"));
    }
    let untrusted =
        UntrustedToken::<Extensions>::try_from(jwt).map_err(|_| refused("is not three parts of base64url"))?;
    let (header, claims) = match Hs256.validator::<BuyerClaims>(&Hs256Key::new(secret)).validate(&untrusted) {
        Ok(token) => token.into_parts(),
        Err(ValidationError::AlgorithmMismatch { .. }) => return Err(refused("must be signed with HS256")),
        Err(ValidationError::MalformedClaims(_)) => {
            return Err(refused("needs sub, exp as a number, and sales, if any, as a list"));
        }
        Err(_) => return Ok(None),
    };
    if header.other_fields.crit.is_some() {
        return Err(refused("has crit, and no extension is understood here"));
    }
    if claims.expiration.ok_or_else(|| refused("has no exp"))?.timestamp_millis() <= now_ms {
        return Err(refused("has expired"));
    }
    if claims.not_before.is_some_and(|start| start.timestamp_millis() > now_ms + NOT_BEFORE_LEEWAY_MS) {
        return Err(refused("is not valid yet"));
    }
    Ok(Some(claims.custom))
}

impl BuyerClaims {
    pub fn has_audience(&self) -> bool {
        self.aud.is_some()
    }

    /// A shop may sign other things with the same secret, such as a link that resets a password.
    pub fn check_audience(&self, ours: &str) -> Result<()> {
        let is_for_us = match &self.aud {
            Some(Value::Array(audiences)) => audiences.iter().any(|audience| audience == ours),
            audience => audience.as_ref().is_none_or(|audience| audience == ours),
        };
        is_for_us.ok_or_else(|| refused("has an aud that does not name the variable buyer_audience"))
    }

    pub fn buyer_in(self, sale: &str) -> Result<String> {
        let buyer = match self.sub {
            Value::String(text) => Some(text),
            Value::Number(number) => whole::of(&number).map(|number| number.to_string()),
            _ => None,
        };
        let buyer = buyer.filter(|buyer| check::outside_id("sub", buyer).is_ok());
        let buyer = buyer.ok_or_else(|| refused("needs a sub of 1 to 255 bytes, or an integer"))?;
        self.sales.is_none_or(|sales| sales.iter().any(|allowed| allowed == sale)).ok_or(Code::Forbidden)?;
        Ok(buyer)
    }
}

/// Makes what a shop would, for guests and rehearsals.
pub fn sign(secret: &str, buyer: &str, only_sale: &str, expires_ms: i64) -> String {
    let mut claims = Claims::new(SignedClaims { sub: buyer, sales: [only_sale] });
    claims.expiration = DateTime::from_timestamp_millis(expires_ms);
    let header = Header::empty().with_token_type("JWT");
    Hs256.token(&header, &claims, &Hs256Key::new(secret)).expect("plain claims can be written")
}

pub fn refused(fault: &str) -> Problem {
    Code::Unauthorized.because(format!("The buyer's JWT {fault}. Sign in again."))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_jwt_has_its_known_value() {
        let known = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJleHAiOjE4MTMzMjAwMDAsInN1YiI6ImFubiIsInNhbGVzIjpbImRyb3AiXX0.\
                     MUfdK6nJUmETafTEvJ4HH0gAFlSWxT1W6JzAIWexo98";
        assert_eq!(sign("secret", "ann", "drop", 1_813_320_000_000), known);
    }

    proptest! {
        #[test]
        fn a_jwt_names_its_buyer_until_it_expires(buyer in ".{1,60}", expires_s in 1..4_000_000_000_i64) {
            let expires_ms = expires_s * 1000;
            let jwt = sign("secret", &buyer, "drop", expires_ms);
            let outcome = |secret, sale, now_ms| {
                let buyer = verify(&jwt, secret, now_ms).and_then(|claims| claims.map(|claims| claims.buyer_in(sale)).transpose());
                buyer.map_err(|problem| problem.code)
            };
            prop_assert_eq!(outcome("secret", "drop", expires_ms - 1), Ok(Some(buyer)));
            prop_assert_eq!(outcome("secret", "drop", expires_ms), Err(Code::Unauthorized));
            prop_assert_eq!(outcome("other", "drop", 0), Ok(None));
            prop_assert_eq!(outcome("secret", "other", 0), Err(Code::Forbidden));
        }
    }
}
