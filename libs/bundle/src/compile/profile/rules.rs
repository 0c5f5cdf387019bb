//! The rules for one argument.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::{Fields, Type};
use remit_contract::terms::tool::Returns;
use remit_types::json::Json;
use remit_types::names::ToolName;

use super::approval;
use crate::compile::collect_all;
use crate::compile::resolve::comparison::is_ordered;
use crate::compile::resolve::literals::verbatim_hint;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::diagnostics::{Faults, SourceSpan};
use crate::reader::typed::text::FixedText;
use crate::reader::typed::{Key, Map, NonEmpty, ShortOrLong, Spanned};
use crate::schema::RulesForm;

/// What each tool of a profile returns to the agent. `None` for a tool that has an error of its own.
pub(crate) type GrantedResults<'a> = BTreeMap<&'a ToolName, Option<(&'a Returns, BTreeSet<String>)>>;

/// Compiles the rules of one grant.
#[derive(Clone, Copy)]
pub(crate) struct RuleCompiler<'a> {
    pub(crate) names: NameResolver<'a>,
    pub(crate) results: &'a GrantedResults<'a>,
}

/// The value that some rules are about.
#[derive(Clone, Copy)]
struct RuleSubject<'a> {
    name: &'a str,
    kind: &'a Type,
}

impl RuleCompiler<'_> {
    pub(crate) fn for_fields(
        &self,
        forms: &Key<Map<String, NonEmpty<RulesForm>>>,
        fields: &Fields,
        faults: &mut Faults,
    ) -> BTreeMap<String, Vec<Rule>> {
        let compile = |(name, form): (&Spanned<String>, &Spanned<NonEmpty<RulesForm>>)| match fields.0.get(&name.value)
        {
            Some(field) => {
                Some((name.value.clone(), self.compile(form, RuleSubject { name, kind: &field.kind }, faults)))
            }
            None => faults.unknown(name.place, "argument", name, fields.0.keys()).none(),
        };
        forms.entries().filter_map(compile).collect()
    }

    /// Requires a rule for each of `fields` that cannot be left out.
    pub(crate) fn require_rules_for_all(
        forms: &Key<Map<String, NonEmpty<RulesForm>>>,
        fields: &Fields,
        place: SourceSpan,
        faults: &mut Faults,
    ) {
        let is_listed = |name: &str| forms.all().any(|(listed, _)| listed.value == name) || forms.is_invalid();
        for (name, _) in fields.0.iter().filter(|(name, field)| !field.optional && !is_listed(name)) {
            let hint =
                format!("bound it, as in `{name}: {{equals: ..}}`, or allow anything with `{name}: {{any: true}}`");
            faults.error(place, format!("`{name}` has no rule")).hint(hint);
        }
    }

    fn compile(&self, form: &RulesForm, subject: RuleSubject<'_>, faults: &mut Faults) -> Vec<Rule> {
        let before = faults.count();
        check_applicable(form, subject.kind, faults);
        if faults.count() > before {
            return Vec::new();
        }
        let mut rules = self.comparisons(form, subject, faults);
        rules.extend(self.format_rules(form, subject.kind, faults));
        rules.extend(self.nested(form, subject, faults));
        rules.extend(form.r#where.items().iter().map(|text| self.names.condition(text, faults).map(Rule::Where)));
        rules.into_iter().flatten().collect()
    }

    fn comparisons(&self, form: &RulesForm, subject: RuleSubject<'_>, faults: &mut Faults) -> Vec<Option<Rule>> {
        let names = self.names.at_site(ReferenceSite::Operand);
        let kind = subject.kind;
        let list = Type::List { of: Box::new(kind.clone()), max_items: 0 };
        let day_zone = form.zone.get().filter(|_| !form.within_days_of.is_written());
        let mut rules = day_zone.map(|zone| names.day_rules(form, zone, faults)).unwrap_or_default();
        let equals = form.equals.spanned().filter(|_| day_zone.is_none());
        for (text, kind, rule) in [(equals, kind, Rule::Equals as fn(_) -> _), (form.r#in.spanned(), &list, Rule::In)] {
            rules.extend(text.map(|text| {
                let reference = self.compared_reference(text, kind, subject, faults)?;
                names.check_days(kind, &reference, text.place, faults);
                Some(rule(reference))
            }));
        }
        rules.extend(form.within_days_of.spanned().map(|text| {
            let date = self.compared_reference(text, kind, subject, faults)?;
            names.check_zone(form, kind, &date, faults);
            Some(Rule::WithinDaysOf { date, days: form.days.cloned()?, zone: form.zone.cloned() })
        }));
        rules.extend(form.one_of.get().map(|texts| {
            let option = |text: &Spanned<FixedText>| {
                let value = match kind {
                    // Its type says which words are values.
                    Type::Enum(_) => text.text.clone(),
                    _ => names.fixed_text(text, "for a value of the task, use `equals` or `in`", faults)?,
                };
                names.coerce(Operand::Literal(Json::String(value)), Some(kind), text.place, faults)
            };
            collect_all(texts.iter().map(option)).map(Rule::OneOf)
        }));
        for (key, rule) in [(&form.min, Rule::Min as fn(_) -> _), (&form.max, Rule::Max)] {
            rules.extend(key.spanned().filter(|texts| day_zone.is_none() || texts.is_empty()).map(|texts| {
                match texts.as_slice() {
                    [] => faults
                        .error(texts.place, "this has no bound in it")
                        .hint("write a number or a reference")
                        .none(),
                    texts => collect_all(texts.iter().map(|text| names.operand(text, Some(kind), faults))).map(rule),
                }
            }));
        }
        if let Some(place) = form.min.written_at.filter(|_| allows_nothing(rules.iter().flatten())) {
            faults.error(place, "`min` is above `max`").hint("swap them, or to allow nothing, write `one_of: []`");
        }
        rules.extend(form.from_results_of.spanned().map(|text| self.from_results_of(text, subject, faults)));
        rules
    }

    fn format_rules(&self, form: &RulesForm, kind: &Type, faults: &mut Faults) -> Vec<Option<Rule>> {
        let any = form.any.spanned().map(|any| match any.value {
            true => Some(Rule::Any),
            false => {
                faults.error(any.place, "`any` can only be `true`").hint("to allow nothing, write `one_of: []`").none()
            }
        });
        let hidden = form.hidden.cloned().unwrap_or(false);
        let under = form.under.spanned().map(|text| Some(Rule::Under { folder: self.folder(text, faults)?, hidden }));
        let prefix = form.prefix.spanned().map(|text| self.prefix(text, kind, faults).map(Rule::Prefix));
        let plain = [
            form.max_chars.get().map(|most| Rule::MaxChars(*most as usize)),
            form.max_items.get().map(|most| Rule::MaxItems(*most as usize)),
            form.no_urls_except.get().map(|_| Rule::NoUrlsExcept(form.no_urls_except.values())),
            form.hosts.get().map(|_| Rule::Hosts(form.hosts.values())),
        ];
        plain.into_iter().flatten().map(Some).chain(prefix).chain(any).chain(under).collect()
    }

    fn folder(&self, text: &Spanned<FixedText>, faults: &mut Faults) -> Option<Operand> {
        let names = self.names.at_site(ReferenceSite::Operand);
        if !text.text.starts_with('/') {
            let reference = names.reference(&text.with(text.text.clone()), faults)?;
            return names.coerce(Operand::Reference(reference), Some(&Type::Path), text.place, faults);
        }
        refuse_wildcard(text, faults)?;
        let folder = names.fixed_text(text, "write one reference to the whole folder", faults)?;
        names.coerce(Operand::Literal(Json::String(folder)), Some(&Type::Path), text.place, faults)
    }

    fn prefix(&self, text: &Spanned<FixedText>, kind: &Type, faults: &mut Faults) -> Option<String> {
        refuse_wildcard(text, faults)?;
        let instead = "`prefix` takes fixed text. For a value of the task, use `equals`, `in` or `under`";
        let prefix = self.names.at_site(ReferenceSite::Operand).fixed_text(text, instead, faults)?;
        if prefix.is_empty() {
            return faults.error(text.place, "everything starts with this").hint("write `any: true`").none();
        }
        if matches!(kind, Type::Url { .. }) && !prefix.starts_with("https://") {
            return faults.error(text.place, "no URL starts with this").hint("write it from `https://` on").none();
        }
        Some(prefix)
    }

    fn nested(&self, form: &RulesForm, subject: RuleSubject<'_>, faults: &mut Faults) -> Vec<Option<Rule>> {
        let mut rules = Vec::new();
        if let (Some(each), Type::List { of, .. }) = (form.each.spanned(), subject.kind) {
            if let Some(place) = each.r#where.written_at {
                let hint = "a condition cannot name one item. Have a lookup return the list, and use `in`";
                faults.error(place, "`where` does not go under `each`").hint(hint);
            }
            rules.push(Rule::Each(self.compile(each, RuleSubject { kind: of, ..subject }, faults)));
        }
        if let (Some(place), Type::Record(fields)) = (form.fields.written_at, subject.kind) {
            Self::require_rules_for_all(&form.fields, fields, place, faults);
            rules.push(Rule::Fields(self.for_fields(&form.fields, fields, faults)));
        }
        if let Some(branches) = form.any_of.get() {
            let branches = branches.iter().map(|branch| self.compile(branch, subject, faults)).collect();
            let otherwise = form.r#else.spanned().map(|otherwise| {
                let voters = if let ShortOrLong::Long(voters) = &otherwise.value { Some(voters) } else { None };
                approval::in_place_of_rule(otherwise.place, voters, self.names, faults)
            });
            rules.push(Rule::AnyOf { branches, otherwise });
        }
        rules.into_iter().map(Some).collect()
    }

    fn compared_reference(
        &self,
        text: &Spanned<String>,
        kind: &Type,
        subject: RuleSubject<'_>,
        faults: &mut Faults,
    ) -> Option<Reference> {
        let names = self.names.at_site(ReferenceSite::Operand);
        let reference = names.reference(text, faults)?;
        if reference == Root::Argument(subject.name.to_owned()).into() {
            let hint = "compare it with an input or a binding";
            return faults.error(text.place, format!("this compares `{}` with itself", subject.name)).hint(hint).none();
        }
        names.coerce(Operand::Reference(reference.clone()), Some(kind), text.place, faults).map(|_| reference)
    }

    fn from_results_of(&self, text: &Spanned<String>, subject: RuleSubject<'_>, faults: &mut Faults) -> Option<Rule> {
        let (name, field) = text.split_once('.').unwrap_or((text, subject.name));
        let Some((tool, result)) = self.results.iter().find(|(tool, _)| tool.as_str() == name) else {
            return faults.unknown(text.place, "granted tool", name, self.results.keys()).none();
        };
        let (returns, fields) = result.as_ref()?;
        if !fields.contains(field) {
            let hint =
                format!("write `{tool}.FIELD`, with one of: {}", Vec::from_iter(fields.iter().cloned()).join(", "));
            return faults.error(text.place, format!("`{tool}` returns no field `{field}` here")).hint(hint).none();
        }
        Some(Rule::FromResultsOf { tool: (*tool).clone(), field: field.to_owned(), trusted: returns.trusts(field) })
    }
}

fn refuse_wildcard(text: &Spanned<FixedText>, faults: &mut Faults) -> Option<()> {
    if text.text.contains('*') && !text.is_verbatim {
        let hint = format!("remove it: whatever follows is allowed. {}", verbatim_hint());
        return faults.error(text.place, "`*` is no wildcard here").hint(hint).none();
    }
    Some(())
}

/// Whether a `min` that is written out is above such a `max`.
fn allows_nothing<'r>(rules: impl Iterator<Item = &'r Rule>) -> bool {
    let amounts = |bounds: &[Operand]| Vec::from_iter(bounds.iter().filter_map(|bound| bound.constant()?.amount()));
    let mut least = Vec::new();
    let mut most = Vec::new();
    for rule in rules {
        match rule {
            Rule::Min(bounds) => least.extend(amounts(bounds)),
            Rule::Max(bounds) => most.extend(amounts(bounds)),
            _ => {}
        }
    }
    least.iter().any(|(least, currency)| most.iter().any(|(most, same)| currency == same && least > most))
}

/// Refuses a rule that means nothing for this type, and a key without its partner.
fn check_applicable(form: &RulesForm, kind: &Type, faults: &mut Faults) {
    use Type::*;
    let is_text = matches!(kind, Id | Text | Enum(_) | Email | Url { .. } | Path);
    let is_single = !kind.is_compound();
    for (written_at, fits) in [
        (form.one_of.written_at, is_single),
        (form.r#in.written_at, !matches!(kind, List { .. })),
        (form.min.written_at, is_ordered(kind)),
        (form.max.written_at, is_ordered(kind)),
        (form.within_days_of.written_at, matches!(kind, Date | Datetime)),
        (form.from_results_of.written_at, is_single && *kind != Money),
        (form.max_chars.written_at, is_text),
        (form.no_urls_except.written_at, matches!(kind, Id | Text)),
        // As a prefix, `https://a.example` would also admit `https://a.example.evil.net`.
        (form.prefix.written_at, matches!(kind, Id | Text | Path) || form.hosts.is_written()),
        (form.hosts.written_at, matches!(kind, Url { .. })),
        (form.under.written_at, *kind == Path),
        (form.each.written_at, matches!(kind, List { .. })),
        (form.max_items.written_at, matches!(kind, List { .. })),
        (form.fields.written_at, matches!(kind, Record(_))),
    ] {
        if let Some(place) = written_at.filter(|_| !fits) {
            let hint = match kind {
                List { .. } => "put the rules for its items under `each`",
                Record(_) => "put the rules for its fields under `fields`",
                Url { .. } => "bound a URL with `hosts`",
                _ => "use another rule, or change the argument's type in the tool",
            };
            faults.error(place, format!("this rule does not apply to the type `{kind}`")).hint(hint);
        }
    }
    let compares_days = matches!(kind, Type::Date | Type::Datetime)
        && (form.equals.is_written() || form.min.is_written() || form.max.is_written());
    for (written_at, partner, has_partner) in [
        (form.within_days_of.written_at, "days", form.days.is_written()),
        (form.days.written_at, "within_days_of", form.within_days_of.is_written()),
        (form.zone.written_at, "within_days_of", form.within_days_of.is_written() || compares_days),
        (form.hidden.written_at, "under", form.under.is_written()),
        (form.r#else.written_at, "any_of", form.any_of.is_written()),
    ] {
        if let Some(place) = written_at.filter(|_| !has_partner) {
            faults.error(place, format!("this key goes with `{partner}`")).hint(format!("add `{partner}` beside it"));
        }
    }
}
