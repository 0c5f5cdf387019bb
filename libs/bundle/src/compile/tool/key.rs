//! The form and the header in which a system takes a write's idempotency key.

use remit_contract::language::reference::Root;
use remit_contract::language::request::{OperationTemplate, RequestTemplate};
use remit_contract::terms::key_form::KeyForm;
use remit_types::limits;

use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::request::headers::settable_name;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::IdempotencyKeyForm;

const UUID_CHARS: u32 = 36;

/// Also names the header in `call`.
pub(super) fn compile(
    form: &Spanned<IdempotencyKeyForm>,
    call: &mut RequestTemplate,
    settings: &CompiledSettings,
    diagnostics: &mut Diagnostics,
) -> KeyForm {
    let sends_it_by_name = call.references().iter().any(|sent| sent.root == Root::Key);
    if let OperationTemplate::Http(http) = &mut call.operation {
        if let Some(name) = form.header.spanned().filter(|name| !name.eq_ignore_ascii_case("idempotency-key")) {
            let lower = settable_name(name, &call.system, settings, diagnostics);
            if http.headers.contains_key(&lower) {
                diagnostics.error(name.span, "this header is also under `headers`").hint("remove it there");
            }
            if ["accept", "accept-encoding", "content-type"].contains(&lower.as_str()) {
                diagnostics
                    .error(name.span, "this header cannot hold a key")
                    .hint("name the one that the system takes");
            }
            http.key_header = Some(lower);
        }
    } else if form.header.is_written() || !sends_it_by_name {
        diagnostics.error(form.span, "this call has no header for a key").hint("send it as `$key`, with no `header`");
    }

    let is_uuid = form.form.is_written();
    let Some(most) = form.max_chars.spanned() else { return if is_uuid { KeyForm::Uuid } else { KeyForm::Digest } };
    let least = if is_uuid { UUID_CHARS } else { limits::SHORTEST_KEY_CHARS };
    if most.value < least {
        let hint = "with fewer, two actions could get one key, and the system would skip the second";
        diagnostics.error(most.span, format!("this key needs at least {least} characters")).hint(hint);
    }
    if is_uuid { KeyForm::Uuid } else { KeyForm::MaxChars(most.value) }
}
