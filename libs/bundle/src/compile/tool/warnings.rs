//! Tools that are hard to bound, or that could carry data out unnoticed. Most of this goes by names, so it only warns.

use remit_config::open_ended::{has_word, holds_id_or_text, open_ended_warning};
use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::value_type::Type;
use remit_contract::terms::tool::{Duty, Tool};
use remit_types::limits::{self, MODEL_NAME_CHARS};

use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::ToolForm;

const RECIPIENT_WORDS: &[&str] =
    &["bcc", "beneficiary", "cc", "channel", "destination", "iban", "payee", "phone", "recipient", "to"];

pub(crate) fn for_tool(form: &Spanned<ToolForm>, tool: &Tool, diagnostics: &mut Diagnostics) {
    let arguments = form.args.all().map(|(name, _)| (name.as_str(), name.span));
    for (name, span) in arguments.chain([(tool.name.as_str(), form.span)]) {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_plain || name.len() > MODEL_NAME_CHARS {
            let hint = format!("use at most {MODEL_NAME_CHARS} ASCII letters, digits, `_` and `-`");
            diagnostics
                .warning(span, format!("many clients refuse every tool if one has the name `{name}`"))
                .hint(hint);
        }
    }

    for (name, field) in form.args.all().filter_map(|(name, _)| Some((name, tool.args.0.get(&name.value)?))) {
        let kind = &field.kind;
        let is_listed = tool.sends_to.contains(name);
        let is_address = kind.contains_type(&|kind| matches!(kind, Type::Email | Type::Url { .. }));
        let is_recipient = is_address || holds_id_or_text(kind) && has_word(name, RECIPIENT_WORDS);
        let (problem, hint) = match open_ended_warning(tool, name, kind) {
            Some(found) => found,
            None if is_recipient && !is_listed && tool.duty != Duty::Read => (
                "seems to say who receives something, and is not in `sends_to`",
                "list it, so that it must be pinned once a task has read untrusted content",
            ),
            None if tool.currency.is_some() && kind.contains_type(&|kind| *kind == Type::Json) => {
                ("has `json`, so no cost covers an amount in it", "make it a `record`, with `money` for each amount")
            }
            None if kind.contains_type(&|kind| *kind == Type::Text) && !form.sends_to.is_written() => (
                "is free text, which could carry data out",
                "list under `sends_to` who reads it, or the text itself if anybody can. If no outsider can, write `[]`",
            ),
            None => continue,
        };
        diagnostics.warning(name.span, format!("`{}` {problem}", name.value)).hint(hint);
    }
    if tool.duty == Duty::Read && !form.returns.is_written() {
        let hint = "list its `fields` under `returns`, or write `text: true` there. If only its state matters, write `returns: {}`";
        diagnostics.warning(form.span, "this read returns nothing").hint(hint);
    }
    let objects =
        tool.objects().iter().map(|object| max_objects_named(tool, &object.id)).fold(0, usize::saturating_add);
    if let Some(span) = form.object.key_span
        && objects > limits::OBJECTS_PER_ACTION
    {
        let most = limits::OBJECTS_PER_ACTION;
        diagnostics
            .warning(span, format!("a call can name {objects} objects, and one that names over {most} is denied"))
            .hint("set `max_items` on its lists, so that the agent is told how many it may send");
    }
}

/// How many objects `id` can name. What a record holds is not known before it is read, and counts as one.
fn max_objects_named(tool: &Tool, id: &Reference) -> usize {
    let Root::Argument(name) = &id.root else { return 1 };
    tool.args.0.get(name).map_or(1, |field| max_items_at(&field.kind, &id.steps))
}

fn max_items_at(kind: &Type, steps: &[ReferenceStep]) -> usize {
    match (kind, steps) {
        (Type::List { max_items, .. }, []) => *max_items,
        (Type::List { of, max_items }, [ReferenceStep::Each, rest @ ..]) if rest.contains(&ReferenceStep::Each) => {
            max_items.saturating_mul(max_items_at(of, rest))
        }
        (Type::List { max_items, .. }, [ReferenceStep::Each, ..]) => *max_items,
        (Type::Record(fields), [ReferenceStep::Field(name), rest @ ..]) => {
            fields.0.get(name).map_or(1, |field| max_items_at(&field.kind, rest))
        }
        _ => 1,
    }
}
