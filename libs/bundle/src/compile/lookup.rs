//! A lookup: a read of one record, for bindings and rules.

use remit_contract::{Field, Fields, Lookup, MinorUnits, RecordCurrency, Type};

use super::names::{Names, Site, Used};
use super::request::{self, Purpose};
use super::settings::Settings;
use super::types;
use super::values::currency_code;
use crate::fault::Faults;
use crate::form::At;
use crate::forms::LookupForm;

pub(super) fn compile(form: &At<LookupForm>, settings: &Settings, faults: &mut Faults) -> Option<Lookup> {
    let mut params = Fields::default();
    for name in form.params.items() {
        types::check_name(name, faults);
        if params.0.insert(name.value.clone(), Field { kind: Type::Id, optional: false }).is_some() {
            faults.error(name.place, format!("the parameter `{}` is repeated", name.value)).hint("list it once");
        }
    }
    let used = Used::default();
    let names = Names::new(Site::Lookup, settings, &used).with_arguments(&params);
    let call = request::compile(&form.with(form.keys()), Purpose::Lookup, names, faults)?;
    let minor_units = form.minor_units.get().and_then(|it| {
        let currency = it.currency.at()?;
        let currency = match currency_code(currency, faults) {
            Some(code) => RecordCurrency::Fixed(code?),
            None => RecordCurrency::Field(currency.as_str().into()),
        };
        Some(MinorUnits { fields: it.fields.items().iter().map(|field| field.as_str().into()).collect(), currency })
    });
    Some(Lookup { params: form.params.values(), call, minor_units })
}
