//! A lookup: a read of one record, for bindings and rules.

use remit_contract::language::reference::{ReferenceStep, Root};
use remit_contract::language::value_type::{Field, Fields, Type};
use remit_contract::terms::lookup::{Lookup, MinorUnits, RecordCurrency, RecordLocation};
use remit_types::field_path::FieldPath;
use remit_types::money::Currency;

use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::field_paths::through_lists;
use crate::compile::paging::paging_paths;
use crate::compile::reply::{self, ReplyCompiler};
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
        if params.0.insert(name.value.clone(), Field::required(Type::Id)).is_some() {
            diagnostics.error(name.span, format!("the parameter `{}` is repeated", name.value)).hint("list it once");
        }
    }
    let used = UsedNames::default();
    let resolver = NameResolver::new(ReferenceSite::Lookup, settings, &used).with_arguments(&params);
    let mut call = request::compile(&form.with(form.keys()), RequestPurpose::Lookup, resolver, diagnostics)?;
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
    let location = location(form, ReplyCompiler::of(&call, settings), diagnostics);
    reply::declare_xml_paths(
        &mut call,
        &paths_in_reply(location.as_ref(), minor_units.as_ref()),
        form.span,
        diagnostics,
    );
    Some(Lookup { params: form.params.values(), call, minor_units, location })
}

/// `None` if the reply is the record.
fn location(form: &LookupForm, reply: ReplyCompiler<'_>, diagnostics: &mut Diagnostics) -> Option<RecordLocation> {
    let span = form.record.key_span.or(form.list.key_span)?;
    if reply.is_sql() {
        let hint = "its one row is the record. For a list, aggregate it into a column";
        return diagnostics.error(span, "a statement's reply has no envelope").hint(hint).none();
    }
    let Some(list) = form.list.get() else {
        return reply.record(form.record.spanned()?, diagnostics).map(RecordLocation::Inside);
    };
    if form.record.is_written() {
        return diagnostics.error(span, "with `list`, the list is the record").hint("keep `record` or `list`").none();
    }
    let rows = reply.rows(list.rows.spanned()?, diagnostics)?;
    let more = reply.more(list.more.spanned()?, diagnostics)?;
    let next = list.next.spanned().and_then(|next| reply.next_page(next, more.as_ref(), diagnostics));
    Some(RecordLocation::List { rows, more, next })
}

/// Every path in the reply that the lookup itself reads.
fn paths_in_reply(location: Option<&RecordLocation>, minor_units: Option<&MinorUnits>) -> Vec<FieldPath> {
    let (record, mut paths) = match location {
        Some(RecordLocation::Inside(at)) => (at.path().clone(), Vec::new()),
        Some(RecordLocation::List { rows, more, next }) => {
            (reply::each_of(rows), paging_paths(more.as_ref(), next.as_ref()))
        }
        None => Default::default(),
    };
    let amounts = minor_units.into_iter().flat_map(|units| units.fields.iter().chain(&units.whole));
    paths.extend(amounts.map(|amount| record.join(amount.steps())));
    paths.push(record);
    paths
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
    amount.names().starts_with(&ReferenceStep::to_path(&lists).names())
}
