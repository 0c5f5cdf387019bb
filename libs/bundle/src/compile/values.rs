//! Single values that several kinds of file have: periods, currency codes and expressions.

use remit_types::money::Currency;
use remit_types::time::Period;

use crate::diagnostics::Faults;
use crate::reader::typed::{Key, Spanned};

/// Requires a period above zero and at most `most`.
pub(crate) fn period(key: &Key<Period>, max: Period, faults: &mut Faults) -> Option<Period> {
    let period = key.spanned()?;
    if period.value == Period::default() || period.value > max {
        faults
            .error(period.place, "this duration is out of range")
            .hint(format!("it must be above zero and at most {max}"));
    }
    Some(period.value)
}

/// `None` if `text` does not look like a code, and `Some(None)` if it does and is no known currency.
pub(crate) fn currency_code(text: &Spanned<String>, faults: &mut Faults) -> Option<Option<Currency>> {
    (text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase())).then(|| match text.parse() {
        Ok(currency) => Some(currency),
        Err(error) => faults.error(text.place, format!("unknown currency `{}`", text.value)).hint(error).none(),
    })
}

pub(crate) fn parse_expression<T>(
    text: &Spanned<String>,
    kind: &str,
    parse: fn(&str) -> Result<T, String>,
    faults: &mut Faults,
) -> Option<T> {
    parse(text).map_err(|problem| faults.error(text.place, format!("this is not a {kind}")).hint(problem)).ok()
}
