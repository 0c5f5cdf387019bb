//! Tools that are hard to bound, or that could carry data out unnoticed. Most of this goes by names, so it only warns.

use remit_contract::{Duty, Grant, Reference, Root, Rule, Step, Tool, Type, WhenTainted, limits};

use crate::fault::Faults;
use crate::forms::{GrantForm, ToolForm};

const SQL_WORDS: &[&str] = &["sql"];
const SHELL_WORDS: &[&str] = &["bash", "cmd", "command", "script", "shell"];
const URL_WORDS: &[&str] = &["endpoint", "href", "uri", "url", "webhook"];
const RECIPIENT_WORDS: &[&str] =
    &["bcc", "beneficiary", "cc", "channel", "destination", "iban", "payee", "phone", "recipient", "to"];

/// Whether an argument seems to take a query, a command or a URL as free text.
pub fn is_open_ended(tool: &Tool) -> bool {
    tool.args.0.iter().any(|(name, field)| open_end(tool, name, &field.kind).is_some())
}

/// The problem, and a hint.
fn open_end(tool: &Tool, name: &str, kind: &Type) -> Option<(&'static str, &'static str)> {
    let is_about_sql = has_word(&format!("{} {}", tool.name, tool.description), &["sql", "database"]);
    let is_statement = has_word(name, SQL_WORDS) || is_about_sql && has_word(name, &["query", "statement"]);
    let is_text = kind.holds(&|kind| *kind == Type::Text);
    Some(match () {
        () if is_text && is_statement => {
            ("takes free-form SQL, which no rule can bound", "grant named statements instead, one tool for each")
        }
        () if is_text && has_word(name, SHELL_WORDS) => {
            ("takes a command, which no rule can bound", "grant a service with closed inputs instead")
        }
        () if is_name(kind) && has_word(name, URL_WORDS) => {
            ("takes any URL", "give it the type `url`, and bound it with `hosts`")
        }
        () => return None,
    })
}

fn is_name(kind: &Type) -> bool {
    kind.holds(&|kind| matches!(kind, Type::Id | Type::Text))
}

pub(super) fn for_tool(form: &ToolForm, tool: &Tool, faults: &mut Faults) {
    for (name, field) in form.args.all().filter_map(|(name, _)| Some((name, tool.args.0.get(&name.value)?))) {
        let (kind, is_listed) = (&field.kind, tool.sends_to.contains(name));
        let is_address = kind.holds(&|kind| matches!(kind, Type::Email | Type::Url { .. }));
        let is_recipient = is_address || is_name(kind) && has_word(name, RECIPIENT_WORDS);
        let (problem, hint) = match open_end(tool, name, kind) {
            Some(found) => found,
            None if is_recipient && !is_listed && tool.duty != Duty::Read => (
                "seems to say who receives something, and is not in `sends_to`",
                "list it, so that it must be pinned once a task has read untrusted content",
            ),
            None if kind.holds(&|kind| *kind == Type::Text) && !form.sends_to.is_written() => (
                "is free text, which could carry data out",
                "list under `sends_to` who reads it, or the text itself if anybody can. If no outsider can, write `[]`",
            ),
            None => continue,
        };
        faults.warning(name.place, format!("`{}` {problem}", name.value)).hint(hint);
    }
    let objects = tool.objects().iter().map(|object| most_named(tool, &object.id)).fold(0, usize::saturating_add);
    if let Some(place) = form.object.written_at.filter(|_| objects > limits::OBJECTS_PER_ACTION) {
        let most = limits::OBJECTS_PER_ACTION;
        faults
            .warning(place, format!("a call can name {objects} objects, and one that names over {most} is denied"))
            .hint("set `max_items` on its lists, so that the agent is told how many it may send");
    }
}

/// How many objects `id` can name. What a record holds is not known before it is read, and counts as one.
fn most_named(tool: &Tool, id: &Reference) -> usize {
    let Root::Argument(name) = &id.root else { return 1 };
    tool.args.0.get(name).map_or(1, |field| most_items(&field.kind, &id.steps))
}

fn most_items(kind: &Type, steps: &[Step]) -> usize {
    match (kind, steps) {
        (Type::List { max_items, .. }, []) => *max_items,
        (Type::List { of, max_items }, [Step::Each, rest @ ..]) if rest.contains(&Step::Each) => {
            max_items.saturating_mul(most_items(of, rest))
        }
        (Type::List { max_items, .. }, [Step::Each, ..]) => *max_items,
        (Type::Record(fields), [Step::Field(name), rest @ ..]) => {
            fields.0.get(name).map_or(1, |field| most_items(&field.kind, rest))
        }
        _ => 1,
    }
}

pub(super) fn for_grant(form: &GrantForm, grant: &Grant, faults: &mut Faults) {
    for (name, rules) in form.args.all().filter_map(|(name, _)| Some((name, grant.args.get(&name.value)?))) {
        let field = grant.tool.args.0.get(&name.value);
        if field.is_some_and(|field| allows_any_url(&field.kind, rules)) {
            let hint = "a URL carries data out, and can reach inside your network. Bound it with `hosts`";
            faults.warning(name.place, format!("`{}` may be any URL", name.value)).hint(hint);
        }
    }
    if let Some((place, name)) = form.args.written_at.zip(withheld_recipient(grant)) {
        let hint =
            "name the object's own recipient under `sends_to`, as in \"order(order_id).payee\", or set `when_tainted`";
        faults
            .warning(place, format!("once the task is tainted, every call is denied, since it cannot give `{name}`"))
            .hint(hint);
    }
}

/// A tainted task's write to an existing object must give every optional recipient, unless another says who receives it.
fn withheld_recipient(grant: &Grant) -> Option<&String> {
    let tool = &grant.tool;
    let is_optional = |name: &String| tool.args.0.get(name).is_some_and(|field| field.optional);
    let must_give_all = matches!(grant.when_tainted, WhenTainted::Narrow(_))
        && !tool.objects().is_empty()
        && tool.sends_to_records.is_empty()
        && tool.sends_to.iter().all(is_optional);
    tool.sends_to.iter().find(|name| must_give_all && !grant.args.contains_key(*name))
}

fn allows_any_url(kind: &Type, rules: &[Rule]) -> bool {
    let leaves_open = |rule: &Rule| match (rule, kind) {
        (Rule::Hosts(_) | Rule::Equals(_) | Rule::In(_) | Rule::OneOf(_) | Rule::FromResultsOf { .. }, _) => false,
        (Rule::Each(rules), Type::List { of, .. }) => allows_any_url(of, rules),
        (Rule::Fields(rules), Type::Record(fields)) => {
            rules.iter().any(|(name, rules)| fields.0.get(name).is_some_and(|it| allows_any_url(&it.kind, rules)))
        }
        (Rule::AnyOf { branches, .. }, _) => branches.iter().any(|rules| allows_any_url(kind, rules)),
        _ => true,
    };
    kind.holds(&|kind| matches!(kind, Type::Url { .. })) && rules.iter().all(leaves_open)
}

/// `payee_ids` and `toAddress` have the words `payee` and `to`.
fn has_word(name: &str, wanted: &[&str]) -> bool {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for c in name.chars() {
        spaced.extend((c.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
        previous = c;
    }
    spaced.split(|c: char| !c.is_alphabetic()).any(|word| wanted.contains(&word.strip_suffix('s').unwrap_or(word)))
}
