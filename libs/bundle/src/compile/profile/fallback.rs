//! What a read may still return while the decision point is down.

use std::collections::BTreeSet;

use crate::compile::field_paths::returned_name;
use remit_contract::terms::profile::Fallback;
use remit_contract::terms::tool::{Duty, Risk, Tool};
use remit_types::limits;

use crate::compile::values::period;
use crate::diagnostics::Diagnostics;
use crate::schema::GrantForm;

/// `fields` are those that the grant returns while the decision point answers.
pub(crate) fn compile(
    grant: &GrantForm,
    tool: &Tool,
    fields: &BTreeSet<String>,
    diagnostics: &mut Diagnostics,
) -> Option<Fallback> {
    let form = grant.cached_decision.spanned()?;
    // A cached decision may have been withdrawn since, so it can allow only what does the least harm.
    if tool.duty != Duty::Read || tool.risk != Risk::Low {
        let hint = "remove this. Anything else waits until the decision point answers";
        return diagnostics.error(form.span, "only a low-risk read may run on a cached decision").hint(hint).none();
    }

    for field in form.fields.items().iter().filter(|field| !fields.contains(&returned_name(field, fields))) {
        diagnostics.unknown(field.span, "returned field", field, fields);
    }
    let rows = tool.returns.max_rows().unwrap_or(1);
    let fallback = Fallback {
        lasts: period(&form.lasts, limits::CACHED_DECISION_AGE, diagnostics)?,
        fields: if form.fields.is_written() {
            form.fields.items().iter().map(|text| returned_name(text, fields)).collect()
        } else {
            fields.clone()
        },
        rows: form.max_rows.cloned().map_or(rows, i64::from),
        bytes: form.max_bytes.cloned().map_or(tool.returns.max_bytes, i64::from),
    };
    if fallback.fields == *fields && fallback.rows >= rows && fallback.bytes >= tool.returns.max_bytes {
        let hint = "give fewer `fields`, or a lower `max_rows` or `max_bytes`";
        diagnostics.error(form.span, "a read on a cached decision must expose less").hint(hint);
    }
    Some(fallback)
}
