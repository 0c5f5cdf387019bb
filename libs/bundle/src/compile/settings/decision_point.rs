//! The external decision point.

use remit_config::credentials::SystemCredentials;
use remit_config::decision_point::{DecisionPoint, DecisionProtocol};
use remit_config::system::{Backend, HttpSystem, System};
use remit_types::limits::{self, defaults};
use remit_types::time::Period;

use super::network;
use super::secret::secret_under;
use crate::compile::values::period;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::DecisionPointForm;

pub(crate) fn compile(form: &Spanned<DecisionPointForm>, diagnostics: &mut Diagnostics) -> Option<DecisionPoint> {
    let timeout = period(&form.timeout, limits::DECISION_TIMEOUT, diagnostics).unwrap_or(defaults::DECISION_TIMEOUT);
    let token = secret_under(&form.bearer, diagnostics);
    let max_age = form.max_age.spanned().and_then(|text| match text.parse::<Period>() {
        Ok(age) if age == Period::default() => {
            diagnostics.error(text.span, "no answer is as new as this").hint("write a duration above zero").none()
        }
        Ok(age) => Some(Some(age)),
        Err(_) if text.value == "unchecked" => Some(None),
        Err(error) => diagnostics.error(text.span, "this is neither a duration nor `unchecked`").hint(error).none(),
    });
    let (protocol, address) = match (form.opa.is_written(), form.authzen.is_written()) {
        (true, false) => (DecisionProtocol::Opa, &form.opa),
        (false, true) => (DecisionProtocol::Authzen, &form.authzen),
        _ => {
            return diagnostics
                .error(form.span, "a decision point has one address")
                .hint("give `opa` or `authzen`")
                .none();
        }
    };
    let address = network::address(address, diagnostics)?;
    let http = HttpSystem {
        authorities: network::authorities(&form.ca, &form.extra_ca, &address, diagnostics),
        address,
        for_lookups: SystemCredentials { token, ..SystemCredentials::default() },
        ..HttpSystem::default()
    };
    let system = System { backend: Backend::Http(http), timeout, scales: Default::default() };
    Some(DecisionPoint { protocol, system, max_age: max_age? })
}
