//! Currencies, and amounts as people read them.

use iso_currency::Currency;

use crate::{check, problem::Result};

/// For a code that ISO 4217 does not have, or gives no minor unit.
const USUAL_DIGITS: u16 = 2;

pub fn check_currency(code: &str) -> Result<()> {
    check::that(Currency::from_code(code).is_some(), "currency", "must be a code of ISO 4217, such as CNY, JPY or USD")
}

/// 129900 in USD gives "1299.00".
pub fn in_major_units(minor: i64, currency: &str) -> String {
    let digits = Currency::from_code(currency).and_then(Currency::exponent).unwrap_or(USUAL_DIGITS);
    let (unit, width) = (10_i64.pow(digits.into()), usize::from(digits));
    if digits == 0 { minor.to_string() } else { format!("{}.{:0width$}", minor / unit, minor % unit) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_currency_has_its_own_minor_unit() {
        let amounts = ["USD", "JPY", "KWD", "CLF", "RMB"].map(|currency| in_major_units(129_905, currency));
        assert_eq!(amounts, ["1299.05", "129905", "129.905", "12.9905", "1299.05"]);
        assert_eq!(in_major_units(5, "USD"), "0.05");
    }
}
