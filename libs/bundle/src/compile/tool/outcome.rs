//! How a reply says what became of a call: by its status, or by a word in its body.

use std::collections::BTreeMap;

use remit_config::system::{Backend, HttpSystem};
use remit_contract::terms::reconcile::OutcomeMapping;
use remit_contract::terms::tool::Duty;
use remit_types::outcome::State;

use crate::compile::field_paths::to_one_field;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::OutcomeForm;

/// The errors of gRPC, whose codes count from 1.
const GRPC_ERRORS: &str = "CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED \
    RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED";

/// `None` if it has only `status`.
pub(super) fn in_the_body(
    form: &Spanned<OutcomeForm>,
    duty: Duty,
    diagnostics: &mut Diagnostics,
) -> Option<OutcomeMapping> {
    let mut states = BTreeMap::new();
    for (state, words) in [
        (State::Committed, &form.committed),
        (State::Accepted, &form.accepted),
        (State::Partial, &form.partial),
        (State::Rejected, &form.rejected),
    ] {
        if let Some(span) = words.key_span
            && !can_end_as(duty, state)
        {
            diagnostics
                .error(span, format!("a read is never {state}"))
                .hint("list its words under `committed` or `rejected`");
        }
        for word in words.items() {
            if let Some(earlier) = states.insert(word.value.clone(), state) {
                diagnostics.error(word.span, format!("`{}` already means {earlier}", word.value)).hint("list it once");
            }
        }
    }
    if !form.field.is_written() {
        if !states.is_empty() || !form.status.is_written() {
            diagnostics.error(form.span, "`field` is missing").hint("add the field that says how a call ended");
        }
        return None;
    }
    if !form.committed.is_written() {
        let hint = "list the values that mean it has happened, such as `committed: [paid]`";
        diagnostics.error(form.span, "no call of this tool could ever commit").hint(hint);
    }
    Some(OutcomeMapping { field: to_one_field(form.field.spanned()?, diagnostics)?, states })
}

pub(super) fn statuses(
    form: &OutcomeForm,
    duty: Duty,
    backend: &Backend,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<u16, State> {
    let mut statuses = BTreeMap::new();
    for (name, state) in form.status.entries() {
        let Some(status) = status(name, backend, diagnostics) else { continue };
        // Such a status shows that the system has the request, so that it can never be taken for lost. A 206 or a 207
        // may be partly done.
        let denies_an_acknowledgement = matches!(
            (status, state.value),
            (200..=202 | 204, State::Unknown) | (200..=299, State::FailedBeforeEffect) | (206 | 207, State::Rejected)
        );
        if !can_end_as(duty, state.value) || denies_an_acknowledgement {
            let hint = if duty == Duty::Read {
                "write `committed` or `rejected`"
            } else {
                "write `committed`, `accepted`, `partial` or `rejected`, or for an error `unknown` or `failed_before_effect`"
            };
            diagnostics.error(state.span, format!("{} cannot mean {}", name.value, state.value)).hint(hint);
        }
        statuses.insert(status, state.value);
    }
    statuses
}

fn status(name: &Spanned<String>, backend: &Backend, diagnostics: &mut Diagnostics) -> Option<u16> {
    match backend {
        Backend::Http(HttpSystem { protobuf: Some(_), .. }) => {
            let found = GRPC_ERRORS.split(' ').zip(1..).find(|(known, _)| *known == name.value);
            found
                .map(|(_, code)| code)
                .or_else(|| diagnostics.unknown(name.span, "gRPC error", name, GRPC_ERRORS.split(' ')).none())
        }
        Backend::Http(_) => name.parse().ok().filter(|status| (200..600).contains(status)).or_else(|| {
            let message = format!("`{}` is not an HTTP status", name.value);
            diagnostics.error(name.span, message).hint("list each by its number, from 200 to 599").none()
        }),
        _ => {
            let hint = "only HTTP and gRPC have them. For an MCP tool, use `on_error`";
            diagnostics.error(name.span, "this system has no statuses").hint(hint).none()
        }
    }
}

fn can_end_as(duty: Duty, state: State) -> bool {
    match state {
        State::Committed | State::Rejected | State::FailedBeforeEffect => true,
        State::Accepted | State::Partial | State::Unknown => duty != Duty::Read,
        State::Denied | State::PendingApproval | State::Executing => false,
    }
}
