//! An external decision point, and what a read may do while it is down.

use remit_config::decision_point::{DecisionPoint, DecisionProtocol};
use remit_config::system::{Backend, HttpSystem, System, SystemCredentials};
use remit_contract::terms::profile::Fallback;
use remit_contract::terms::tool::{Duty, ResultShape, Risk, Tool};
use remit_types::limits::{self, defaults};
use remit_types::time::Period;

use super::credentials;
use crate::compile::profile::grant;
use crate::compile::values::period;
use crate::diagnostics::Faults;
use crate::reader::typed::Spanned;
use crate::schema::{DecisionPointForm, GrantForm};

pub(crate) fn compile(form: &Spanned<DecisionPointForm>, faults: &mut Faults) -> Option<DecisionPoint> {
    let timeout = period(&form.timeout, limits::DECISION_TIMEOUT, faults).unwrap_or(defaults::DECISION_TIMEOUT);
    let token = form.bearer.spanned().and_then(|secret| credentials::secret(secret, faults));
    let max_age = form.max_age.spanned().and_then(|text| match text.parse::<Period>() {
        Ok(age) if age == Period::default() => {
            faults.error(text.place, "no answer is as new as this").hint("write a duration above zero").none()
        }
        Ok(age) => Some(Some(age)),
        Err(_) if text.value == "unchecked" => Some(None),
        Err(error) => faults.error(text.place, "this is neither a duration nor `unchecked`").hint(error).none(),
    });
    let (protocol, address) = match (form.opa.is_written(), form.authzen.is_written()) {
        (true, false) => (DecisionProtocol::Opa, &form.opa),
        (false, true) => (DecisionProtocol::Authzen, &form.authzen),
        _ => {
            return faults.error(form.place, "a decision point has one address").hint("give `opa` or `authzen`").none();
        }
    };
    let address = credentials::address(address, faults)?;
    let http = HttpSystem {
        ca_file: credentials::ca_path(&form.ca, &address, faults),
        address,
        for_lookups: SystemCredentials { token, ..SystemCredentials::default() },
        ..HttpSystem::default()
    };
    let system = System { backend: Backend::Http(http), timeout, scales: Default::default() };
    Some(DecisionPoint { protocol, system, max_age: max_age? })
}

pub(crate) fn fallback(grant: &GrantForm, tool: &Tool, faults: &mut Faults) -> Option<Fallback> {
    let form = grant.cached_decision.spanned()?;
    if (tool.duty, tool.risk) != (Duty::Read, Risk::Low) {
        let hint = "remove this. Anything else waits until the decision point answers";
        return faults.error(form.place, "only a low-risk read may run on a cached decision").hint(hint).none();
    }
    let fields = grant::returned_fields(grant, tool);
    for field in form.fields.items().iter().filter(|field| !fields.contains(&field.value)) {
        faults.unknown(field.place, "returned field", field, &fields);
    }
    let rows = if let ResultShape::Rows { max_rows, .. } = tool.returns.shape { max_rows } else { 1 };
    let fallback = Fallback {
        lasts: period(&form.lasts, limits::CACHED_DECISION_AGE, faults)?,
        fields: if form.fields.is_written() { form.fields.values() } else { fields.clone() },
        rows: form.max_rows.cloned().map_or(rows, i64::from),
        bytes: form.max_bytes.cloned().map_or(tool.returns.max_bytes, i64::from),
    };
    if fallback.fields == fields && fallback.rows >= rows && fallback.bytes >= tool.returns.max_bytes {
        let hint = "give fewer `fields`, or a lower `max_rows` or `max_bytes`";
        faults.error(form.place, "a read on a cached decision must expose less").hint(hint);
    }
    Some(fallback)
}
