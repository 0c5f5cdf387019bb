//! The keys that only a tool that writes has: what it changes, and when two proposals are one action.

use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::value_type::Type;
use remit_contract::terms::key_form::KeyForm;
use remit_contract::terms::reconcile::OutcomeMapping;
use remit_contract::terms::reply::ReplyValue;
use remit_contract::terms::tool::{Duty, ObjectReference, OncePer, WriteSpec};
use remit_types::field_path::FieldPath;
use remit_types::limits;

use super::reconcile;
use crate::compile::reply::ReplyCompiler;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::compile::values::{collect_all, period};
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::{ShortOrLong, Spanned};
use crate::schema::ToolForm;

pub(super) fn compile(
    form: &Spanned<ToolForm>,
    outcomes: Option<OutcomeMapping>,
    reply: Option<ReplyCompiler<'_>>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> WriteSpec {
    let reconcile = reconcile::compile(
        form.reconcile.items(),
        outcomes.as_ref(),
        resolver.at_site(ReferenceSite::Reconcile),
        diagnostics,
    );
    let objects = objects(form, resolver, diagnostics);
    let once_per = once_per(form, resolver, diagnostics);
    WriteSpec {
        reversible: form.reversible.cloned().unwrap_or(false),
        recurs: form.recurs.cloned().unwrap_or(false),
        objects: objects.unwrap_or_default(),
        once_per: once_per.unwrap_or(OncePer::Task),
        outcomes,
        reference: form
            .reference
            .spanned()
            .and_then(|text| reply?.value(text, diagnostics))
            .unwrap_or_else(|| ReplyValue::Field(FieldPath::of_field("id"))),
        reconcile,
        key_form: KeyForm::default(),
    }
}

fn objects(form: &ToolForm, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Option<Vec<ObjectReference>> {
    let mut objects = Vec::new();
    for item in form.object.items() {
        match &item.value {
            ShortOrLong::Short(text) => objects.push(
                resolver
                    .reference(&item.with(text.clone()), diagnostics)
                    .and_then(|id| Some(ObjectReference { kind: object_kind(&id, item.span, diagnostics)?, id })),
            ),
            ShortOrLong::Long(named) if named.0.is_empty() => {
                diagnostics
                    .error(item.span, "this names no object")
                    .hint("write `{KIND: reference}`, or `[]` for none");
            }
            ShortOrLong::Long(named) => objects.extend(named.entries().map(|(kind, text)| {
                Some(ObjectReference { kind: kind.value.clone(), id: resolver.reference(text, diagnostics)? })
            })),
        }
    }
    collect_all(objects)
}

/// `charge_id`, `chargeId`, `charge_ids` and `charge(reference).id` all name a `charge`.
fn object_kind(reference: &Reference, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<String> {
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
        diagnostics.error(span, format!("`{reference}` does not say what kind of object this is")).hint(hint).none()
    })
}

fn once_per(form: &ToolForm, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Option<OncePer> {
    let written = form.once_per.spanned()?;
    let (texts, within) = match &written.value {
        ShortOrLong::Short(texts) => (texts, None),
        ShortOrLong::Long(long) => (long.refs.get()?, period(&long.within, limits::WINDOW, diagnostics)),
    };
    let is_argument = |name: &str| resolver.arguments.is_some_and(|arguments| arguments.0.contains_key(name));
    match (&written.value, texts.as_slice()) {
        (_, []) => diagnostics
            .error(written.span, "this would allow one action for ever")
            .hint("list references, or write `task`")
            .none(),
        (ShortOrLong::Short(_), [word]) if matches!(word.as_str(), "task" | "call") && is_argument(word) => {
            let hint = format!("write `[args.{}]` for the argument, or rename it", word.value);
            diagnostics.error(word.span, format!("`{}` could mean two things here", word.value)).hint(hint).none()
        }
        (ShortOrLong::Short(_), [word]) if word.value == "task" => Some(OncePer::Task),
        (ShortOrLong::Short(_), [word]) if word.value == "call" => Some(OncePer::Call),
        _ => {
            let references: Vec<_> = collect_all(texts.iter().map(|text| resolver.reference(text, diagnostics)))?;
            let has_list =
                references.iter().any(|reference| matches!(resolver.type_of(reference), Some(Type::List { .. })));
            if has_list && form.currency.is_written() {
                let hint = "two lists that overlap are two actions. Pay one item a call, or name the batch";
                diagnostics.error(written.span, "with a list here, one item could be paid twice").hint(hint);
            }
            Some(OncePer::Values { references, within })
        }
    }
}

/// Requires the keys of a tool that writes, and refuses them in one that reads.
pub(super) fn check_duty_keys(form: &Spanned<ToolForm>, diagnostics: &mut Diagnostics) {
    let Some(duty) = form.duty.cloned() else { return };
    if duty == Duty::Read {
        let mut of_writes = vec![
            form.once_per.key_span,
            form.reconcile.key_span,
            form.recurs.key_span,
            form.call.get().and_then(|call| call.key.key_span),
            form.reference.key_span,
        ];
        // `object: []` and `reversible: true` are true of a read.
        if !form.object.items().is_empty() {
            of_writes.push(form.object.key_span);
        }
        if form.reversible.cloned() == Some(false) {
            of_writes.push(form.reversible.key_span);
        }
        for span in of_writes.into_iter().flatten() {
            diagnostics.error(span, "this key is for tools that change something").hint("remove it, or change `duty`");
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
            diagnostics
                .error(form.span, format!("`{key}` is missing"))
                .hint(format!("a tool that writes needs {example}"));
        }
    }
}
