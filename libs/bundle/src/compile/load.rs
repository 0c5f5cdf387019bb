//! Each caller's limits.

use super::settings::text;
use crate::fault::Faults;
use crate::forms::{AllowanceForm, LoadForm};
use crate::{Allowance, Allowances};

pub(super) fn compile(form: &LoadForm, faults: &mut Faults) -> Allowances {
    for (name, _) in form.workloads.entries() {
        text::workload(name, faults);
    }
    let of_everybody = form.each.get().into_iter().flat_map(|each| [&each.calls_in_flight, &each.calls_per_minute]);
    for limit in of_everybody.filter_map(|key| key.at()).filter(|limit| limit.value == 0) {
        let hint = "zero allows nothing, and no limit can be turned off. Write a number above zero";
        faults.error(limit.place, "this would refuse every call of every person, operators too").hint(hint);
    }
    let usual = form.each.get().map(|it| allowance(it, Allowance::default())).unwrap_or_default();
    let workloads = form.workloads.entries().map(|(name, own)| (name.value.clone(), allowance(own, usual)));
    Allowances { usual, workloads: workloads.collect() }
}

fn allowance(form: &AllowanceForm, otherwise: Allowance) -> Allowance {
    Allowance {
        calls_in_flight: form.calls_in_flight.cloned().unwrap_or(otherwise.calls_in_flight),
        calls_per_minute: form.calls_per_minute.cloned().unwrap_or(otherwise.calls_per_minute),
        tasks_per_minute: form.tasks_per_minute.cloned().unwrap_or(otherwise.tasks_per_minute),
    }
}
