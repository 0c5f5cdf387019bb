//! A lookup: a read of one record, for bindings and rules.

use remit_contract::language::reference::{ReferenceStep, Root};
use remit_contract::language::value_type::{Field, Fields, Type};
use remit_contract::terms::lookup::{Lookup, MinorUnits, RecordCurrency};
use remit_types::field_path::FieldPath;
use remit_types::money::Currency;

use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::field_paths::{from_steps, through_lists};
use crate::compile::request::{self, RequestPurpose};
use crate::compile::resolve::used_names::UsedNames;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::compile::types;
use crate::compile::values::{collect_all, currency_code};
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::{LookupForm, MinorUnitsForm};

pub(crate) fn compile(
    form: &Spanned<LookupForm>,
    settings: &CompiledSettings,
    diagnostics: &mut Diagnostics,
) -> Option<Lookup> {
    let mut params = Fields::default();
    for name in form.params.items() {
        types::check_name(name, diagnostics);
        if params.0.insert(name.value.clone(), Field { kind: Type::Id, optional: false }).is_some() {
            diagnostics.error(name.span, format!("the parameter `{}` is repeated", name.value)).hint("list it once");
        }
    }
    let used = UsedNames::default();
    let resolver = NameResolver::new(ReferenceSite::Lookup, settings, &used).with_arguments(&params);
    let call = request::compile(&form.with(form.keys()), RequestPurpose::Lookup, resolver, diagnostics)?;
    for name in form.params.items() {
        if !call.references().iter().any(|sent| sent.root == Root::Argument(name.value.clone())) {
            let hint = format!(
                "every value would find the same record. Send it, as `{{{0}}}` or `${0}`, or remove it",
                name.value
            );
            diagnostics.error(name.span, format!("the parameter `{}` is not in the request", name.value)).hint(hint);
        }
    }
    let minor_units = form.minor_units.get().and_then(|form| minor_units(form, diagnostics));
    Some(Lookup { params: form.params.values(), call, minor_units })
}

fn minor_units(form: &MinorUnitsForm, diagnostics: &mut Diagnostics) -> Option<MinorUnits> {
    let fields: Option<Vec<_>> = collect_all(form.fields.items().iter().map(|text| through_lists(text, diagnostics)));
    let whole: Option<Vec<_>> = collect_all(form.whole.items().iter().map(|text| through_lists(text, diagnostics)));
    let currency = currency(form.currency.spanned()?, diagnostics);
    let minor_units = MinorUnits { fields: fields?, whole: whole?, currency: currency? };
    for (path, text) in minor_units.whole.iter().zip(form.whole.items()) {
        if minor_units.fields.iter().any(|field| field.names() == path.names()) {
            diagnostics.error(text.span, format!("`{path}` is also under `fields`")).hint("keep it in one of the two");
        }
    }
    for (amount, text) in minor_units.fields.iter().zip(form.fields.items()) {
        if let RecordCurrency::Field(currency) = &minor_units.currency
            && !is_inside_same_lists(currency, amount)
        {
            let hint = "name a currency outside the list, or only amounts in the same items";
            diagnostics.error(text.span, format!("`{currency}` gives `{amount}` no one currency")).hint(hint);
        }
    }
    Some(minor_units)
}

fn currency(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<RecordCurrency> {
    if let Some(code) = currency_code(text, diagnostics) {
        return code.map(RecordCurrency::Fixed);
    }
    if let Ok(code) = text.parse::<Currency>() {
        let hint = format!("write `{code}` for the currency, or `'\"{}\"'` for a field of that name", text.value);
        return diagnostics.error(text.span, format!("`{}` would be taken for a field", text.value)).hint(hint).none();
    }
    through_lists(text, diagnostics).map(RecordCurrency::Field)
}

/// Whether `amount` is inside every list that `currency` is in.
fn is_inside_same_lists(currency: &FieldPath, amount: &FieldPath) -> bool {
    let mut lists = ReferenceStep::along(currency);
    lists.truncate(lists.iter().rposition(|step| *step == ReferenceStep::Each).unwrap_or(0));
    amount.names().starts_with(&from_steps(&lists).names())
}
