//! Numbers as they were written, and their exact decimal values.

use std::fmt;

use rust_decimal::Decimal;

/// Text that follows JSON's grammar for a number. It never passes through a float.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(String);

struct NumberParts<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: &'a str,
}

impl Number {
    /// `None` unless all of `text` is a JSON number.
    pub fn parse(text: &str) -> Option<Self> {
        NumberParts::of(text).map(|_| Self(text.to_owned()))
    }

    /// The number as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self(integer.to_string())
    }
}

impl From<Decimal> for Number {
    fn from(decimal: Decimal) -> Self {
        Self(decimal.to_string())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The value of `text`, without trailing zeros. `None` if it is no number, or if holding it would round it.
///
/// `Decimal`'s own parsers either round or accept forms such as `1__0_`.
pub fn parse_exact(text: &str) -> Option<Decimal> {
    let parts = NumberParts::of(text)?;
    let digits = [parts.whole, parts.fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(Decimal::ZERO);
    }
    let dropped = i64::try_from(digits.len() - significant.len()).ok()?;
    let power = i64::from(parts.exponent.parse::<i32>().ok()?) + dropped - i64::try_from(parts.fraction.len()).ok()?;
    let magnitude =
        significant.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(power.max(0).try_into().ok()?)?)?;
    let mantissa = if parts.negative { -magnitude } else { magnitude };
    Decimal::try_from_i128_with_scale(mantissa, (-power).max(0).try_into().ok()?).ok()
}

impl<'a> NumberParts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (plain, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = plain.split_once('.').unwrap_or((plain, "0"));
        let valid = is_digits(whole)
            && (whole == "0" || !whole.starts_with('0'))
            && is_digits(fraction)
            && is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
        valid.then_some(Self { negative: text.starts_with('-'), whole, fraction, exponent })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_number_agree() {
        for text in ["40", "40.0", "40.000000000000000000000000000000000", "4e1", "0.4E+2", "4000e-2"] {
            assert_eq!(parse_exact(text).unwrap().to_string(), "40", "{text}");
        }
        assert_eq!(parse_exact("-0.0").unwrap().to_string(), "0");
        assert_eq!(parse_exact("9007199254740993").unwrap().to_string(), "9007199254740993");
    }

    #[test]
    fn nothing_is_rounded_or_guessed() {
        let too_fine = "0.00000000000000000000000000001";
        for text in ["", "+5", "1__0_", "1,000", ".5", "5.", "007", " 5", "NaN", "1e400", "1e99999999999", too_fine] {
            assert_eq!(parse_exact(text), None, "{text}");
        }
    }
}
