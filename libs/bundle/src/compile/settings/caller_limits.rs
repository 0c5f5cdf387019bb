//! Each caller's limits.

use remit_config::caller_limits::{CallerLimitTable, CallerLimits};

use super::text;
use crate::diagnostics::Diagnostics;
use crate::schema::{AllowanceForm, LoadForm};

pub(crate) fn compile(form: &LoadForm, diagnostics: &mut Diagnostics) -> CallerLimitTable {
    for (name, _) in form.workloads.entries() {
        text::check_workload(name, diagnostics);
    }
    let of_everybody = form.each.get().into_iter().flat_map(|each| [&each.calls_in_flight, &each.calls_per_minute]);
    for limit in of_everybody.filter_map(|key| key.spanned()).filter(|limit| limit.value == 0) {
        let hint = "zero allows nothing, and no limit can be turned off. Write a number above zero";
        diagnostics.error(limit.span, "this would refuse every call of every person, operators too").hint(hint);
    }

    let default_limits = form.each.get().map(|each| limits_or(each, CallerLimits::default())).unwrap_or_default();
    let workloads = form.workloads.entries().map(|(name, own)| (name.value.clone(), limits_or(own, default_limits)));
    CallerLimitTable { default_limits, workloads: workloads.collect() }
}

fn limits_or(form: &AllowanceForm, defaults: CallerLimits) -> CallerLimits {
    CallerLimits {
        calls_in_flight: form.calls_in_flight.cloned().unwrap_or(defaults.calls_in_flight),
        calls_per_minute: form.calls_per_minute.cloned().unwrap_or(defaults.calls_per_minute),
        tasks_per_minute: form.tasks_per_minute.cloned().unwrap_or(defaults.tasks_per_minute),
    }
}
