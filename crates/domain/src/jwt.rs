//! The JWT with which a shop vouches for a buyer.

use chrono::DateTime;
use jwt_compact::{
    AlgorithmExt, Claims, Header, UntrustedToken, ValidationError,
    alg::{Hs256, Hs256Key},
};
use serde::{Deserialize, Serialize};

use crate::{
    check,
    problem::{Code, Problem, Result},
    time::SECOND_MS,
};

const MAX_JWT_BYTES: usize = 8192;
/// A shop whose clock is a little ahead must not lock its buyers out.
const NOT_BEFORE_LEEWAY_MS: i64 = 60 * SECOND_MS;

#[derive(Deserialize, Serialize)]
struct BuyerClaims {
    sub: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    sales: Option<Vec<String>>,
}

/// Gives the buyer's id.
pub fn verify(jwt: &str, secret: &str, sale: &str, now_ms: i64) -> Result<String> {
    if jwt.len() > MAX_JWT_BYTES {
        return Err(refused("is longer than 8192 bytes"));
    }
    let untrusted = UntrustedToken::new(jwt).map_err(|_| refused("is not three parts of base64url"))?;
    let checked = Hs256.validator::<BuyerClaims>(&Hs256Key::new(secret)).validate(&untrusted);
    let (_, claims) = checked.map_err(|error| explain(&error))?.into_parts();
    if claims.expiration.ok_or_else(|| refused("has no exp"))?.timestamp_millis() <= now_ms {
        return Err(refused("has expired"));
    }
    if claims.not_before.is_some_and(|start| start.timestamp_millis() > now_ms + NOT_BEFORE_LEEWAY_MS) {
        return Err(refused("is not valid yet"));
    }
    let BuyerClaims { sub, sales } = claims.custom;
    check::outside_id("sub", &sub).map_err(|_| refused("needs a sub of 1 to 255 bytes"))?;
    if sales.is_some_and(|sales| !sales.iter().any(|allowed| allowed == sale)) {
        return Err(Code::Forbidden.into());
    }
    Ok(sub)
}

/// Makes what a shop would, for guests and rehearsals.
pub fn sign(secret: &str, buyer: &str, only_sale: &str, expires_ms: i64) -> String {
    let mut claims = Claims::new(BuyerClaims { sub: buyer.into(), sales: Some(vec![only_sale.into()]) });
    claims.expiration = DateTime::from_timestamp_millis(expires_ms);
    let header = Header::empty().with_token_type("JWT");
    Hs256.token(&header, &claims, &Hs256Key::new(secret)).expect("plain claims can be written")
}

fn explain(error: &ValidationError) -> Problem {
    refused(match error {
        ValidationError::AlgorithmMismatch { .. } => "must be signed with HS256",
        ValidationError::MalformedClaims(_) => "needs sub as a string, exp as a number, and sales, if any, as a list",
        _ => "has a wrong signature",
    })
}

fn refused(fault: &str) -> Problem {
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
            let outcome = |secret, sale, now_ms| verify(&jwt, secret, sale, now_ms).map_err(|problem| problem.code);
            prop_assert_eq!(outcome("secret", "drop", expires_ms - 1), Ok(buyer));
            prop_assert_eq!(outcome("secret", "drop", expires_ms), Err(Code::Unauthorized));
            prop_assert_eq!(outcome("other", "drop", 0), Err(Code::Unauthorized));
            prop_assert_eq!(outcome("secret", "other", 0), Err(Code::Forbidden));
        }
    }
}
