//! One tool.

mod reconcile;

use std::collections::BTreeSet;
use std::sync::Arc;

use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::request::{MoneyForm, OperationTemplate};
use remit_contract::language::value_type::{Fields, Type};
use remit_contract::terms::tool::{
    Cost, CurrencySource, Duty, ObjectReference, OncePer, ResultShape, Returns, Risk, Tool, TrustedFields, WriteSpec,
};
use remit_types::json::Json;
use remit_types::limits::{self, defaults};
use remit_types::money::{Currency, Money};
use remit_types::names::{LookupName, ToolName};
use remit_types::offered_tool::WAIT_TOOL;

use super::field_paths::{to_one_field, top_level};
use super::money::coverage;
use super::request::{self, RequestPurpose};
use super::resolve::literals::SuspectedReference;
use super::resolve::{Dependencies, NameResolver, ReferenceSite};
use super::settings::CompiledSettings;
use super::values::{currency_code, period};
use super::{collect_all, types, warnings};
use crate::diagnostics::{Faults, SourceSpan};
use crate::reader::expression;
use crate::reader::typed::{Key, ShortOrLong, Spanned};
use crate::schema::{CostForm, ReturnsForm, ToolForm};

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
    faults: &mut Faults,
) -> Option<CompiledTool> {
    let returns = returns(&form.returns, faults);
    if name.as_str() == WAIT_TOOL {
        faults.error(form.place, "this is the name of Remit's own tool").hint("choose another");
    }
    check_duty_keys(form, faults);
    let args = types::fields(&form.args, faults)?;
    let used = Dependencies::default();
    let names = NameResolver::new(ReferenceSite::Tool, settings, &used).with_arguments(&args);
    let currency = currency(form, &args, names, faults);
    let fixed_currency = if let Some(CurrencySource::Fixed(currency)) = currency { Some(currency) } else { None };
    let names = names.with_money(form.currency.is_written(), fixed_currency);
    let cost = form.cost.spanned().map(|cost_form| cost(cost_form, form.currency.is_written(), names, faults));
    let sends_to = sends_to(form, &args, faults);
    let sends_to_records = sends_to_records(form, names, faults);
    let duty = form.duty.cloned()?;
    let write = (duty != Duty::Read).then(|| write(form, names, faults));
    let purpose = if duty == Duty::Read { RequestPurpose::Read } else { RequestPurpose::Write };
    let call = form.call.spanned().and_then(|call| {
        request::compile(&call.with(call.keys()), purpose, names.at_site(ReferenceSite::Call), faults)
    })?;
    let mut tool = Tool {
        name: name.clone(),
        version: form.version.cloned().unwrap_or_default(),
        owner: form.owner.cloned().unwrap_or_default(),
        description: form.description.cloned().unwrap_or_default(),
        duty,
        risk: form.risk.cloned().unwrap_or(Risk::High),
        effects: form.effects.values(),
        currency: if form.currency.is_written() { Some(currency?) } else { None },
        cost: collect_all::<_, Vec<_>>(cost)?.pop(),
        sends_to,
        sends_to_records,
        not_moved: Vec::new(),
        timeout: settings.systems.get(&call.system)?.timeout,
        call,
        returns,
        write,
        args: args.clone(),
    };
    tool.not_moved = coverage::not_moved(form, &tool, names.at_site(ReferenceSite::Call), faults);
    check_rows(form, &tool, faults);
    reconcile::check_systems(form.reconcile.items(), &tool, settings, faults);
    warnings::for_tool(form, &tool, faults);
    Some(CompiledTool {
        tool: Arc::new(tool),
        lookups: used.lookups.take(),
        task_names: used.task_names.take(),
        suspected_task_names: used.suspected_task_names.take(),
        money: form.call.get().and_then(|call| call.money.cloned()),
    })
}

pub(crate) fn cost(
    form: &Spanned<CostForm>,
    has_currency: bool,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<Cost> {
    if !has_currency {
        return faults.error(form.place, "a cost needs a currency").hint("add `currency` to the tool").none();
    }
    match &form.value {
        ShortOrLong::Short(text) => {
            let reference = names.reference(&form.with(text.clone()), faults)?;
            let is_amount =
                matches!(names.type_of(&reference), None | Some(Type::Money | Type::Decimal | Type::Integer));
            if !is_amount || names.is_compound(&reference) || names.is_optional(&reference) {
                let hint = "point it at a required `money` argument or a lookup, or write `{at_most: 500 GBP}`";
                faults.error(form.place, format!("`{reference}` is not always an amount")).hint(hint);
            }
            Some(Cost::Exactly(reference))
        }
        ShortOrLong::Long(ceiling) => {
            let text = ceiling.at_most.spanned()?;
            match Money::parse_in(text, names.fixed_currency) {
                Ok(money) if names.fixed_currency.is_none_or(|fixed| fixed == money.currency()) => {
                    Some(Cost::AtMost(money))
                }
                Ok(_) => {
                    faults.error(text.place, "this is not in the tool's currency").hint("nothing is converted").none()
                }
                Err(error) => faults.error(text.place, "this is not an amount").hint(error).none(),
            }
        }
    }
}

fn currency(
    form: &Spanned<ToolForm>,
    args: &Fields,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<CurrencySource> {
    if !form.currency.is_written() && args.0.values().any(|field| field.kind.contains_money()) {
        faults
            .error(form.place, "this tool takes money and has no `currency`")
            .hint("add one, such as `currency: GBP`");
    }
    let text = form.currency.spanned()?;
    match currency_code(text, faults) {
        Some(code) => code.map(CurrencySource::Fixed),
        None => {
            let reference = names.reference(text, faults)?;
            let may_be_a_code = match names.type_of(&reference) {
                Some(Type::Enum(values)) => values.iter().any(|value| value.parse::<Currency>().is_ok()),
                Some(kind) => matches!(kind, Type::Id | Type::Text),
                None => !reference.yields_list(),
            };
            if !may_be_a_code || names.is_optional(&reference) {
                let hint = "point it at a required `enum` or `id` argument, or at a record's field";
                faults.error(text.place, format!("`{reference}` is not always a currency code")).hint(hint);
            }
            Some(CurrencySource::Reference(reference))
        }
    }
}

fn sends_to(form: &Spanned<ToolForm>, args: &Fields, faults: &mut Faults) -> Vec<String> {
    let is_address = |kind: &Type| matches!(kind, Type::Email | Type::Url { .. });
    let address = args.0.iter().find(|(_, field)| field.kind.contains_type(&is_address));
    if let Some((name, _)) = address.filter(|_| !form.sends_to.is_written()) {
        let hint = format!("add `sends_to: [{name}]` if it says who receives something, and otherwise `sends_to: []`");
        faults.error(form.place, format!("`{name}` is an address, and `sends_to` is missing")).hint(hint);
    }
    let mut arguments = BTreeSet::new();
    for name in form.sends_to.items().iter().filter(|text| !is_lookup_call(text)) {
        if !args.0.contains_key(&name.value) {
            let fault = faults.unknown(name.place, "argument", name, args.0.keys());
            fault.append_hint("For a record's field, write it like `order(order_id).payee`");
        }
        arguments.insert(name.value.clone());
    }
    arguments.into_iter().collect()
}

fn sends_to_records(form: &ToolForm, names: NameResolver<'_>, faults: &mut Faults) -> Vec<Reference> {
    let mut fields = Vec::new();
    for text in form.sends_to.items().iter().filter(|text| is_lookup_call(text)) {
        let field = names.reference(text, faults).filter(|field| !fields.contains(field));
        fields.extend(field);
    }
    fields
}

fn is_lookup_call(text: &str) -> bool {
    expression::parse_path(text).is_ok_and(|path| path.params.is_some())
}

/// Requires the keys of a tool that writes, and refuses them in one that reads.
fn check_duty_keys(form: &Spanned<ToolForm>, faults: &mut Faults) {
    if form.duty.get().is_none_or(|duty| *duty == Duty::Read) {
        let written = [
            form.once_per.written_at,
            form.reconcile.written_at,
            form.recurs.written_at,
            form.outcome.written_at,
            form.reference.written_at,
            form.object.written_at.filter(|_| !form.object.items().is_empty()),
            form.reversible.written_at.filter(|_| form.reversible.cloned() == Some(false)),
        ];
        for place in written.into_iter().flatten().filter(|_| form.duty.get().is_some()) {
            faults.error(place, "this key is for tools that change something").hint("remove it, or change `duty`");
        }
        return;
    }
    for (key, is_written, example) in [
        ("effects", form.effects.is_written(), "`effects: [moves money, emails the customer]`"),
        ("reversible", form.reversible.is_written(), "`reversible: false`, unless every effect can be undone"),
        ("object", form.object.is_written(), "`object: [order_id]` for what it changes, or `[]` for something new"),
        ("once_per", form.once_per.is_written(), "`once_per: [order_id]`, `task` or `call`"),
    ] {
        if !is_written {
            faults.error(form.place, format!("`{key}` is missing")).hint(format!("a tool that writes needs {example}"));
        }
    }
}

fn write(form: &Spanned<ToolForm>, names: NameResolver<'_>, faults: &mut Faults) -> WriteSpec {
    let outcomes = form.outcome.spanned().and_then(|outcome| reconcile::outcomes(outcome, faults));
    let reconcile =
        reconcile::compile(form.reconcile.items(), outcomes.as_ref(), names.at_site(ReferenceSite::Reconcile), faults);
    let objects = objects(form, names, faults);
    let once_per = once_per(form, names, faults);
    WriteSpec {
        reversible: form.reversible.cloned().unwrap_or(false),
        recurs: form.recurs.cloned().unwrap_or(false),
        objects: objects.unwrap_or_default(),
        once_per: once_per.unwrap_or(OncePer::Task),
        outcomes,
        reference: form.reference.spanned().and_then(|text| to_one_field(text, faults)).unwrap_or_else(|| "id".into()),
        reconcile,
    }
}

fn objects(form: &ToolForm, names: NameResolver<'_>, faults: &mut Faults) -> Option<Vec<ObjectReference>> {
    let mut objects = Vec::new();
    for item in form.object.items() {
        match &item.value {
            ShortOrLong::Short(text) => objects.push(
                names
                    .reference(&item.with(text.clone()), faults)
                    .and_then(|id| Some(ObjectReference { kind: object_kind(&id, item.place, faults)?, id })),
            ),
            ShortOrLong::Long(named) if named.0.is_empty() => {
                faults.error(item.place, "this names no object").hint("write `{KIND: reference}`, or `[]` for none");
            }
            ShortOrLong::Long(named) => objects.extend(named.entries().map(|(kind, text)| {
                Some(ObjectReference { kind: kind.value.clone(), id: names.reference(text, faults)? })
            })),
        }
    }
    collect_all(objects)
}

/// `charge_id`, `chargeId`, `charge_ids` and `charge(reference).id` all name a `charge`.
fn object_kind(reference: &Reference, place: SourceSpan, faults: &mut Faults) -> Option<String> {
    let root = match &reference.root {
        Root::Argument(name) | Root::Task(name) => name.clone(),
        Root::Lookup(name, _) => name.to_string(),
        other => Reference::from(other.clone()).to_string(),
    };
    let fields =
        reference.steps.iter().filter_map(|step| if let ReferenceStep::Field(name) = step { Some(name) } else { None });
    let name = std::iter::once(&root).chain(fields).rfind(|name| !matches!(name.as_str(), "id" | "ids"));
    let stem = |name: &String| {
        ["_id", "_ids", "Id", "Ids"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name).to_owned()
    };
    name.map(stem).or_else(|| {
        let hint = format!("name its kind, so that other tools can name the same: `object: [{{order: {reference}}}]`");
        faults.error(place, format!("`{reference}` does not say what kind of object this is")).hint(hint).none()
    })
}

fn once_per(form: &ToolForm, names: NameResolver<'_>, faults: &mut Faults) -> Option<OncePer> {
    let written = form.once_per.spanned()?;
    let (texts, within) = match &written.value {
        ShortOrLong::Short(texts) => (texts, None),
        ShortOrLong::Long(long) => (long.refs.get()?, period(&long.within, limits::WINDOW, faults)),
    };
    let is_argument = |name: &str| names.arguments.is_some_and(|arguments| arguments.0.contains_key(name));
    match (&written.value, texts.as_slice()) {
        (_, []) => faults
            .error(written.place, "this would allow one action for ever")
            .hint("list references, or write `task`")
            .none(),
        (ShortOrLong::Short(_), [word]) if matches!(word.as_str(), "task" | "call") && is_argument(word) => {
            let hint = format!("write `[args.{}]` for the argument, or rename it", word.value);
            faults.error(word.place, format!("`{}` could mean two things here", word.value)).hint(hint).none()
        }
        (ShortOrLong::Short(_), [word]) if word.value == "task" => Some(OncePer::Task),
        (ShortOrLong::Short(_), [word]) if word.value == "call" => Some(OncePer::Call),
        _ => {
            let references: Vec<_> = collect_all(texts.iter().map(|text| names.reference(text, faults)))?;
            let has_list =
                references.iter().any(|reference| matches!(names.type_of(reference), Some(Type::List { .. })));
            if has_list && form.currency.is_written() {
                let hint = "two lists that overlap are two actions. Pay one item a call, or name the batch";
                faults.error(written.place, "with a list here, one item could be paid twice").hint(hint);
            }
            Some(OncePer::Values { references, within })
        }
    }
}

fn check_rows(form: &ToolForm, tool: &Tool, faults: &mut Faults) {
    let is_sql = matches!(tool.call.operation, OperationTemplate::Sql { .. });
    let fits = matches!(&tool.returns.shape, ResultShape::Record)
        || matches!(&tool.returns.shape, ResultShape::Rows { path, .. } if path.is_empty());
    if let Some(place) = form.returns.written_at.filter(|_| is_sql && !fits) {
        faults
            .error(place, "a statement returns rows")
            .hint("write `rows: .` for all of them, or leave it out for one");
    }
}

fn returns(key: &Key<ReturnsForm>, faults: &mut Faults) -> Returns {
    let nothing = TrustedFields::Fields(BTreeSet::new());
    let mut returns = Returns {
        shape: ResultShape::Record,
        fields: BTreeSet::new(),
        trusted: nothing,
        max_bytes: defaults::RESULT_BYTES,
        errors: false,
    };
    let Some(form) = key.spanned() else { return returns };
    returns.fields = form.fields.items().iter().filter_map(|text| top_level(text, faults)).collect();
    returns.errors = form.errors.cloned().unwrap_or(false);
    returns.max_bytes = form.max_bytes.cloned().map_or(returns.max_bytes, i64::from);
    if let Some(place) = form.max_bytes.written_at.filter(|_| returns.max_bytes > limits::RESULT_BYTES) {
        faults.error(place, format!("a result takes at most {} bytes", limits::RESULT_BYTES)).hint("read it in pages");
    }
    if form.text.cloned() == Some(true) {
        if let Some(place) = form.fields.written_at.or(form.rows.written_at) {
            faults.error(place, "a `text` result has no fields or rows").hint("remove one or the other");
        }
        (returns.shape, returns.fields) = (ResultShape::Text, ["text".to_owned()].into());
    } else if let Some(rows) = form.rows.spanned() {
        let path = to_one_field(rows, faults).unwrap_or_else(|| ".".into());
        returns.shape =
            ResultShape::Rows { path, max_rows: form.max_rows.cloned().map_or(defaults::MAX_ROWS, i64::from) };
    }
    if let Some(place) = form.max_rows.written_at.filter(|_| !form.rows.is_written()) {
        faults.error(place, "`max_rows` goes with `rows`").hint("name the field that holds the list");
    }
    returns.trusted = match form.trusted.items() {
        [word] if word.to_json() == Json::Bool(true) => TrustedFields::Everything,
        [word] if word.to_json() == Json::Bool(false) => returns.trusted,
        fields => {
            for field in fields.iter().filter(|field| !returns.fields.contains(&field.text)) {
                faults.unknown(field.place, "returned field", &field.text, &returns.fields);
            }
            TrustedFields::Fields(fields.iter().map(|field| field.text.clone()).collect())
        }
    };
    returns
}
