//! One tool.

mod key;
mod outcome;
mod reconcile;
mod returns;
mod warnings;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;

use remit_contract::decision::ReplyExcerpt;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::request::MoneyForm;
use remit_contract::language::value_type::{Fields, Type};
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::{Cost, CurrencySource, Duty, Risk, Tool};
use remit_types::money::{Currency, Money};
use remit_types::names::{LookupName, ToolName};
use remit_types::offered_tool::WAIT_TOOL;

use super::compiled_settings::CompiledSettings;
use super::money::coverage;
use super::reply::{self, ReplyCompiler};
use super::request::{self, RequestPurpose};
use super::resolve::used_names::{SuspectedReference, UsedNames};
use super::resolve::{NameResolver, ReferenceSite};
use super::types;
use super::values::currency_code;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::expression;
use crate::reader::typed::{ShortOrLong, Spanned};
use crate::schema::{CostForm, ToolForm};

/// A tool, and what it needs of a profile that grants it.
pub(crate) struct CompiledTool {
    pub(crate) tool: Arc<Tool>,
    pub(crate) lookups: BTreeSet<LookupName>,
    pub(crate) task_names: BTreeSet<String>,
    /// Text that is an error in a profile that has such a name.
    pub(crate) suspected_task_names: Vec<SuspectedReference>,
    /// Its call's `money`, if that is written.
    pub(crate) money: Option<MoneyForm>,
}

pub(crate) fn compile(
    name: &ToolName,
    form: &Spanned<ToolForm>,
    settings: &CompiledSettings,
    diagnostics: &mut Diagnostics,
) -> Option<CompiledTool> {
    if name.as_str() == WAIT_TOOL {
        diagnostics.error(form.span, "this is the name of Remit's own tool").hint("choose another");
    }
    write::check_duty_keys(form, diagnostics);

    let args = types::fields(&form.args, diagnostics)?;
    let used = UsedNames::default();
    let resolver = NameResolver::new(ReferenceSite::Tool, settings, &used).with_arguments(&args);
    let currency = currency(form, &args, resolver, diagnostics);
    let fixed_currency = if let Some(CurrencySource::Fixed(currency)) = currency { Some(currency) } else { None };
    let resolver = resolver.with_money(form.currency.is_written(), fixed_currency);
    let cost = form.cost.spanned().map(|cost_form| cost(cost_form, form.currency.is_written(), resolver, diagnostics));
    let sends_to = sends_to(form, &args, diagnostics);
    let sends_to_records = sends_to_records(form, resolver, diagnostics);

    let duty = form.duty.cloned()?;
    let purpose = if duty == Duty::Read { RequestPurpose::Read } else { RequestPurpose::Write };
    let call = form.call.spanned().and_then(|call| {
        request::compile(&call.with(call.keys()), purpose, resolver.at_site(ReferenceSite::Call), diagnostics)
    });
    let reply = call.as_ref().map(|call| ReplyCompiler::of(call, settings));
    let returns = returns::compile(&form.returns, reply, diagnostics);
    let outcomes = form.outcome.spanned().and_then(|outcome| outcome::in_the_body(outcome, duty, diagnostics));
    let (read_outcomes, mut write) = match duty {
        Duty::Read => (outcomes, None),
        _ => (None, Some(write::compile(form, outcomes, reply, resolver, diagnostics))),
    };
    let mut call = call?;
    let system = settings.systems.get(&call.system)?;
    if let Some(write) = &mut write
        && let Some(key) = form.call.get().and_then(|call| call.key.spanned())
    {
        write.key_form = key::compile(key, &mut call, settings, diagnostics);
    }
    let statuses = form.outcome.get().map(|outcome| outcome::statuses(outcome, duty, &system.backend, diagnostics));

    let mut tool = Tool {
        name: name.clone(),
        version: form.version.cloned().unwrap_or_default(),
        owner: form.owner.cloned().unwrap_or_default(),
        description: form.description.cloned().unwrap_or_default(),
        duty,
        risk: form.risk.cloned().unwrap_or(Risk::High),
        effects: form.effects.values(),
        currency: if form.currency.is_written() { Some(currency?) } else { None },
        cost: match cost {
            Some(compiled) => Some(compiled?),
            None => None,
        },
        sends_to,
        sends_to_records,
        not_moved: Vec::new(),
        timeout: system.timeout,
        call,
        returns,
        write,
        read_outcomes,
        statuses: statuses.unwrap_or_default(),
        args: args.clone(),
    };
    tool.not_moved = coverage::not_moved(form, &tool, resolver.at_site(ReferenceSite::Call), diagnostics);

    declare_xml_paths(&mut tool, form.span, diagnostics);
    check_text_reply(form, &tool, diagnostics);
    check_free_keys(form, &tool, diagnostics);
    reconcile::check_systems(form.reconcile.items(), &tool, settings, diagnostics);
    reconcile::check_records(form.span, &tool, diagnostics);
    warnings::for_tool(form, &tool, diagnostics);
    Some(CompiledTool {
        tool: Arc::new(tool),
        lookups: used.lookups.take(),
        task_names: used.task_names.take(),
        suspected_task_names: used.suspected_task_names.take(),
        money: form.call.get().and_then(|call| call.money.cloned()),
    })
}

/// In an XML reply, whatever the tool's paths enter as a list is one.
fn declare_xml_paths(tool: &mut Tool, span: SourceSpan, diagnostics: &mut Diagnostics) {
    let paths = [returns::paths_in_reply(&tool.returns), ReplyExcerpt::status_paths(tool)].concat();
    for query in tool.write.iter_mut().flat_map(|write| &mut write.reconcile) {
        reconcile::declare_xml_paths(query, &paths, span, diagnostics);
    }
    reply::declare_xml_paths(&mut tool.call, &paths, span, diagnostics);
}

/// A reply that is returned as text is not parsed.
fn check_text_reply(form: &ToolForm, tool: &Tool, diagnostics: &mut Diagnostics) {
    if let Some(span) = form.outcome.get().and_then(|outcome| outcome.field.key_span)
        && tool.returns.shape == ResultShape::Text
    {
        diagnostics.error(span, "a `text` reply has no fields").hint("list `fields` under `returns`, or use `status`");
    }
}

/// No report could count the recipients or objects in a `map` or in `json`.
fn check_free_keys(form: &Spanned<ToolForm>, tool: &Tool, diagnostics: &mut Diagnostics) {
    let objects = tool.objects().iter().filter(|object| object.id.steps.is_empty());
    let objects =
        objects.filter_map(|object| if let Root::Argument(name) = &object.id.root { Some(name) } else { None });
    for name in tool.sends_to.iter().chain(objects) {
        if tool.args.0.get(name).is_some_and(|field| field.kind.has_free_keys()) {
            let message = format!("`{name}` has a `map` or `json`, so what it names cannot be counted");
            diagnostics.error(form.span, message).hint("under `sends_to` and `object`, name values with closed types");
        }
    }
}

pub(crate) fn cost(
    form: &Spanned<CostForm>,
    has_currency: bool,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Cost> {
    if !has_currency {
        return diagnostics.error(form.span, "a cost needs a currency").hint("add `currency` to the tool").none();
    }
    match &form.value {
        ShortOrLong::Short(text) => {
            let reference = resolver.reference(&form.with(text.clone()), diagnostics)?;
            let is_amount =
                matches!(resolver.type_of(&reference), None | Some(Type::Money | Type::Decimal | Type::Integer));
            if !is_amount || resolver.is_compound(&reference) || resolver.is_optional(&reference) {
                let hint = "point it at a required `money` argument or a lookup, or write `{at_most: 500 GBP}`";
                diagnostics.error(form.span, format!("`{reference}` is not always an amount")).hint(hint);
            }
            Some(Cost::Exactly(reference))
        }
        ShortOrLong::Long(ceiling) => {
            let text = ceiling.at_most.spanned()?;
            match Money::parse_in(text, resolver.fixed_currency) {
                Ok(money) if resolver.fixed_currency.is_none_or(|fixed| fixed == money.currency()) => {
                    Some(Cost::AtMost(money))
                }
                Ok(_) => diagnostics
                    .error(text.span, "this is not in the tool's currency")
                    .hint("nothing is converted")
                    .none(),
                Err(error) => diagnostics.error(text.span, "this is not an amount").hint(error).none(),
            }
        }
    }
}

fn currency(
    form: &Spanned<ToolForm>,
    args: &Fields,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<CurrencySource> {
    if !form.currency.is_written() && args.0.values().any(|field| field.kind.contains_money()) {
        diagnostics
            .error(form.span, "this tool takes money and has no `currency`")
            .hint("add one, such as `currency: GBP`");
    }
    let text = form.currency.spanned()?;
    match currency_code(text, diagnostics) {
        Some(code) => code.map(CurrencySource::Fixed),
        None => {
            let reference = resolver.reference(text, diagnostics)?;
            let may_be_a_code = match resolver.type_of(&reference) {
                Some(Type::Enum(values)) => values.iter().any(|value| value.parse::<Currency>().is_ok()),
                Some(kind) => matches!(kind, Type::Id | Type::Text),
                None => !reference.yields_list(),
            };
            if !may_be_a_code || resolver.is_optional(&reference) {
                let hint = "point it at a required `enum` or `id` argument, or at a record's field";
                diagnostics.error(text.span, format!("`{reference}` is not always a currency code")).hint(hint);
            }
            Some(CurrencySource::Reference(reference))
        }
    }
}

fn sends_to(form: &Spanned<ToolForm>, args: &Fields, diagnostics: &mut Diagnostics) -> Vec<String> {
    let is_address = |kind: &Type| matches!(kind, Type::Email | Type::Url { .. });
    let address = args.0.iter().find(|(_, field)| field.kind.contains_type(&is_address));
    if let Some((name, _)) = address
        && !form.sends_to.is_written()
    {
        let hint = format!("add `sends_to: [{name}]` if it says who receives something, and otherwise `sends_to: []`");
        diagnostics.error(form.span, format!("`{name}` is an address, and `sends_to` is missing")).hint(hint);
    }
    let mut arguments = BTreeSet::new();
    for name in form.sends_to.items().iter().filter(|text| !is_lookup_call(text)) {
        if !args.0.contains_key(&name.value) {
            let diagnostic = diagnostics.unknown(name.span, "argument", name, args.0.keys());
            diagnostic.append_hint("For a record's field, write it like `order(order_id).payee`");
        }
        arguments.insert(name.value.clone());
    }
    arguments.into_iter().collect()
}

fn sends_to_records(form: &ToolForm, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Vec<Reference> {
    let mut fields = Vec::new();
    for text in form.sends_to.items().iter().filter(|text| is_lookup_call(text)) {
        if let Some(field) = resolver.reference(text, diagnostics)
            && !fields.contains(&field)
        {
            fields.push(field);
        }
    }
    fields
}

fn is_lookup_call(text: &str) -> bool {
    expression::parse_path(text).is_ok_and(|path| path.params.is_some())
}
