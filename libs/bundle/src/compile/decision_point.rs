//! An outside decision point, and what a read may do while it is down.

use remit_contract::limits::{self, defaults};
use remit_contract::{
    Backend, Credentials, DecisionPoint, Duty, Fallback, HttpSystem, Period, Protocol, Risk, Shape, System, Tool,
};

use super::values::period;
use super::{credentials, grant};
use crate::fault::Faults;
use crate::form::At;
use crate::forms::{DecisionPointForm, GrantForm};

pub(super) fn compile(form: &At<DecisionPointForm>, faults: &mut Faults) -> Option<DecisionPoint> {
    let timeout = period(&form.timeout, limits::DECISION_TIMEOUT, faults).unwrap_or(defaults::DECISION_TIMEOUT);
    let token = form.bearer.at().and_then(|it| credentials::secret(it, faults));
    let max_age = form.max_age.at().and_then(|text| match text.parse::<Period>() {
        Ok(age) if age == Period::default() => {
            faults.error(text.place, "no answer is as new as this").hint("write a duration above zero").none()
        }
        Ok(age) => Some(Some(age)),
        Err(_) if text.value == "unchecked" => Some(None),
        Err(error) => faults.error(text.place, "this is neither a duration nor `unchecked`").hint(error).none(),
    });
    let (protocol, address) = match (form.opa.is_written(), form.authzen.is_written()) {
        (true, false) => (Protocol::Opa, &form.opa),
        (false, true) => (Protocol::Authzen, &form.authzen),
        _ => {
            return faults.error(form.place, "a decision point has one address").hint("give `opa` or `authzen`").none();
        }
    };
    let address = credentials::address(address, faults)?;
    let http = HttpSystem {
        authority: credentials::authority(&form.ca, &address, faults),
        address,
        for_lookups: Credentials { token, ..Credentials::default() },
        ..HttpSystem::default()
    };
    let system = System { backend: Backend::Http(http), timeout, scales: Default::default() };
    Some(DecisionPoint { protocol, system, max_age: max_age? })
}

pub(super) fn fallback(grant: &GrantForm, tool: &Tool, faults: &mut Faults) -> Option<Fallback> {
    let form = grant.cached_decision.at()?;
    if (tool.duty, tool.risk) != (Duty::Read, Risk::Low) {
        let hint = "remove this. Anything else waits until the decision point answers";
        return faults.error(form.place, "only a low-risk read may run on a cached decision").hint(hint).none();
    }
    let fields = grant::fields(grant, tool);
    for field in form.fields.items().iter().filter(|field| !fields.contains(&field.value)) {
        faults.unknown(field.place, "returned field", field, &fields);
    }
    let rows = if let Shape::Rows { max_rows, .. } = tool.returns.shape { max_rows } else { 1 };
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
