//! Exact money: whole minor units of one ISO 4217 currency. Nothing is rounded or converted.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{limits, number};

/// An ISO 4217 currency that has a minor unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Currency {
    code: &'static str,
    digits: u32,
}

/// An amount that is not negative, written `600.00 GBP`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Money {
    minor_units: i64,
    currency: Currency,
}

/// The decimal places that one system counts minor units in, where it differs from ISO 4217.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CurrencyScales(pub BTreeMap<Currency, u32>);

/// Why a text or number is not an amount of money.
#[derive(Debug, thiserror::Error)]
pub enum MoneyError {
    /// The code is not in ISO 4217, or has no minor unit.
    #[error("a currency is an ISO 4217 code, such as `GBP`")]
    UnknownCurrency,
    /// It is not a number followed by a currency.
    #[error("money is an amount and a currency, such as `600 GBP` or `19.90 EUR`")]
    Malformed,
    /// It has more decimal places than its currency. It is never rounded.
    #[error("{0} has {digits} decimal places", digits = .0.digits)]
    TooFine(Currency),
    /// It is negative, or over [`limits::QUANTITY`] minor units.
    #[error("an amount must be from zero to 10^15 minor units")]
    OutOfRange,
}

impl Currency {
    /// Its decimal places: 2 for GBP, and 0 for JPY.
    pub fn digits(self) -> u32 {
        self.digits
    }
}

impl FromStr for Currency {
    type Err = MoneyError;

    /// Takes either case, since payment systems write `gbp`. Codes with no minor unit, such as gold, are refused.
    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let listed =
            iso_currency::Currency::from_code(&text.to_ascii_uppercase()).ok_or(MoneyError::UnknownCurrency)?;
        Ok(Self { code: listed.code(), digits: listed.exponent().ok_or(MoneyError::UnknownCurrency)?.into() })
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code)
    }
}

impl Money {
    /// Takes `amount` in whole units, and refuses one that would have to be rounded.
    pub fn new(amount: Decimal, currency: Currency) -> Result<Self, MoneyError> {
        let amount = amount.normalize();
        let missing_digits = currency.digits.checked_sub(amount.scale()).ok_or(MoneyError::TooFine(currency))?;
        i64::try_from(amount.mantissa() * 10_i128.pow(missing_digits))
            .ok()
            .filter(|minor_units| (0..=limits::QUANTITY).contains(minor_units))
            .map(|minor_units| Self { minor_units, currency })
            .ok_or(MoneyError::OutOfRange)
    }

    /// Reads `600 GBP`, or a bare `600` where the currency is known.
    pub fn parse_in(text: &str, currency: Option<Currency>) -> Result<Self, MoneyError> {
        let (amount, currency) = match text.split_once(' ') {
            Some((amount, code)) => (amount, code.parse()?),
            None => (text, currency.ok_or(MoneyError::Malformed)?),
        };
        Self::new(number::parse_exact(amount).ok_or(MoneyError::Malformed)?, currency)
    }

    /// The amount in the currency's smallest unit, such as pence.
    pub fn minor_units(self) -> i64 {
        self.minor_units
    }

    /// The currency that the amount is in.
    pub fn currency(self) -> Currency {
        self.currency
    }

    /// The amount, with the currency's number of decimal places.
    pub fn amount(self) -> Decimal {
        Decimal::new(self.minor_units, self.currency.digits)
    }
}

impl FromStr for Money {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        Self::parse_in(text, None)
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount(), self.currency)
    }
}

impl CurrencyScales {
    /// The count that this system takes for `money`. `None` if the amount is finer than the system's unit.
    pub fn to_minor_units(&self, money: Money) -> Option<i64> {
        let amount = money.amount().normalize();
        let missing_digits = self.digits(money.currency).checked_sub(amount.scale())?;
        amount.mantissa().checked_mul(10_i128.checked_pow(missing_digits)?)?.try_into().ok()
    }

    /// The amount that this system means by a count of minor units. `None` if it is not a whole number in range.
    pub fn parse_minor_units(&self, minor_units: &str, currency: Currency) -> Option<Money> {
        Money::new(Decimal::try_new(minor_units.parse().ok()?, self.digits(currency)).ok()?, currency).ok()
    }

    fn digits(&self, currency: Currency) -> u32 {
        self.0.get(&currency).copied().unwrap_or(currency.digits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_currency_has_its_own_scale() {
        for (text, minor_units, shown) in
            [("700 JPY", 700, "700 JPY"), ("1.25 KWD", 1250, "1.250 KWD"), ("40 gbp", 4000, "40.00 GBP")]
        {
            let money: Money = text.parse().unwrap();
            assert_eq!((money.minor_units(), money.to_string().as_str()), (minor_units, shown));
        }
    }

    #[test]
    fn what_cannot_be_held_exactly_is_refused() {
        for text in ["10.001 GBP", "0.5 JPY", "-1 GBP", "1e20 GBP", "5 XAU", "5 ZZZ", "5", "1,000 GBP"] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
    }
}
