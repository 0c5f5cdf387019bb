//! Helpers for the values that several kinds of file have: periods, currency codes, expressions and lists.

use remit_types::money::Currency;
use remit_types::time::Period;

use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Property, Spanned};

/// Requires a period above zero and at most `most`.
pub(crate) fn period(key: &Property<Period>, max: Period, diagnostics: &mut Diagnostics) -> Option<Period> {
    let period = key.spanned()?;
    if period.value == Period::default() || period.value > max {
        diagnostics
            .error(period.span, "this duration is out of range")
            .hint(format!("it must be above zero and at most {max}"));
    }
    Some(period.value)
}

/// `None` if `text` does not look like a code, and `Some(None)` if it does and is no known currency.
pub(crate) fn currency_code(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<Option<Currency>> {
    (text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase())).then(|| match text.parse() {
        Ok(currency) => Some(currency),
        Err(error) => diagnostics.error(text.span, format!("unknown currency `{}`", text.value)).hint(error).none(),
    })
}

pub(crate) fn parse_expression<T>(
    text: &Spanned<String>,
    kind: &str,
    parse: fn(&str) -> Result<T, String>,
    diagnostics: &mut Diagnostics,
) -> Option<T> {
    parse(text).map_err(|problem| diagnostics.error(text.span, format!("this is not a {kind}")).hint(problem)).ok()
}

/// All of `parts`, or `None`. Unlike `collect`, it visits every part, so that each reports its errors.
pub(crate) fn collect_all<T, C: FromIterator<T>>(parts: impl IntoIterator<Item = Option<T>>) -> Option<C> {
    parts.into_iter().collect::<Vec<_>>().into_iter().collect()
}
