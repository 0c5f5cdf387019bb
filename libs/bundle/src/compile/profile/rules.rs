//! The rules for one argument.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::{Fields, Type};
use remit_contract::terms::returns::Returns;
use remit_types::json::Json;
use remit_types::names::ToolName;

use super::approval;
use crate::compile::field_paths::returned_name;
use crate::compile::resolve::comparison::is_ordered;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::compile::values::collect_all;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::text::{FixedText, verbatim_hint};
use crate::reader::typed::{Map, NonEmpty, Property, ShortOrLong, Spanned};
use crate::schema::RulesForm;

/// What each tool of a profile returns to the agent. `None` for a tool that has an error of its own.
pub(crate) type GrantedResults<'a> = BTreeMap<&'a ToolName, Option<(&'a Returns, BTreeSet<String>)>>;

/// Compiles the rules of one grant.
#[derive(Clone, Copy)]
pub(crate) struct RuleCompiler<'a> {
    pub(crate) resolver: NameResolver<'a>,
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
        forms: &Property<Map<String, NonEmpty<RulesForm>>>,
        fields: &Fields,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<String, Vec<Rule>> {
        let mut rules = BTreeMap::new();
        for (name, form) in forms.entries() {
            let Some(field) = fields.0.get(&name.value) else {
                diagnostics.unknown(name.span, "argument", name, fields.0.keys());
                continue;
            };
            rules.insert(name.value.clone(), self.compile(form, RuleSubject { name, kind: &field.kind }, diagnostics));
        }
        rules
    }

    /// Requires a rule for each of `fields` that cannot be left out.
    pub(crate) fn require_rules_for_all(
        forms: &Property<Map<String, NonEmpty<RulesForm>>>,
        fields: &Fields,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) {
        let is_listed = |name: &str| forms.all().any(|(listed, _)| listed.value == name) || forms.is_invalid();
        for (name, _) in fields.0.iter().filter(|(name, field)| !field.optional && !is_listed(name)) {
            let hint =
                format!("bound it, as in `{name}: {{equals: ..}}`, or allow anything with `{name}: {{any: true}}`");
            diagnostics.error(span, format!("`{name}` has no rule")).hint(hint);
        }
    }

    fn compile(&self, form: &RulesForm, subject: RuleSubject<'_>, diagnostics: &mut Diagnostics) -> Vec<Rule> {
        let before = diagnostics.count();
        check_applicable(form, subject.kind, diagnostics);
        if diagnostics.count() > before {
            return Vec::new();
        }

        // The order is part of the terms, and so of their digest.
        let mut rules = self.comparisons(form, subject, diagnostics);
        rules.extend(self.format_rules(form, subject.kind, diagnostics));
        rules.extend(self.nested(form, subject, diagnostics));
        rules.extend(
            form.r#where.items().iter().filter_map(|text| self.resolver.condition(text, diagnostics)).map(Rule::Where),
        );
        rules
    }

    /// The rules that compare the value with another. One that has an error is reported and left out.
    fn comparisons(&self, form: &RulesForm, subject: RuleSubject<'_>, diagnostics: &mut Diagnostics) -> Vec<Rule> {
        let resolver = self.resolver.at_site(ReferenceSite::Operand);
        let kind = subject.kind;
        let mut rules = Vec::new();

        // A `zone` without `within_days_of` makes `equals`, `min` and `max` compare calendar days.
        let day_zone = if form.within_days_of.is_written() { None } else { form.zone.get() };
        if let Some(zone) = day_zone {
            rules.extend(resolver.day_rules(form, zone, diagnostics).into_iter().flatten());
        } else if let Some(text) = form.equals.spanned()
            && let Some(other) = self.compared_reference(text, kind, subject, diagnostics)
        {
            resolver.check_days(kind, &other, text.span, diagnostics);
            rules.push(Rule::Equals(other));
        }

        let list_type = Type::List { of: Box::new(kind.clone()), max_items: 0 };
        if let Some(text) = form.r#in.spanned()
            && let Some(list) = self.compared_reference(text, &list_type, subject, diagnostics)
        {
            resolver.check_days(&list_type, &list, text.span, diagnostics);
            rules.push(Rule::In(list));
        }

        if let Some(text) = form.within_days_of.spanned()
            && let Some(date) = self.compared_reference(text, kind, subject, diagnostics)
        {
            resolver.check_zone(form, kind, &date, diagnostics);
            if let Some(days) = form.days.cloned() {
                rules.push(Rule::WithinDaysOf { date, days, zone: form.zone.cloned() });
            }
        }

        if let Some(texts) = form.one_of.get()
            && let Some(values) = collect_all(texts.iter().map(|text| self.fixed_value(text, kind, diagnostics)))
        {
            rules.push(Rule::OneOf(values));
        }

        for (key, rule) in [(&form.min, Rule::Min as fn(_) -> _), (&form.max, Rule::Max)] {
            let Some(texts) = key.spanned() else { continue };
            if texts.is_empty() {
                diagnostics.error(texts.span, "this has no bound in it").hint("write a number or a reference");
            } else if day_zone.is_none()
                && let Some(bounds) =
                    collect_all(texts.iter().map(|text| resolver.operand(text, Some(kind), diagnostics)))
            {
                rules.push(rule(bounds));
            }
        }
        if let Some(span) = form.min.key_span
            && allows_nothing(rules.iter())
        {
            diagnostics.error(span, "`min` is above `max`").hint("swap them, or to allow nothing, write `one_of: []`");
        }

        if let Some(text) = form.from_results_of.spanned()
            && let Some(rule) = self.results_rule(text, subject, diagnostics)
        {
            rules.push(rule);
        }
        rules
    }

    /// One of the values of `one_of`.
    fn fixed_value(&self, text: &Spanned<FixedText>, kind: &Type, diagnostics: &mut Diagnostics) -> Option<Operand> {
        let resolver = self.resolver.at_site(ReferenceSite::Operand);
        let value = match kind {
            // Its type says which words are values.
            Type::Enum(_) => text.text.clone(),
            _ => resolver.fixed_text(text, "for a value of the task, use `equals` or `in`", diagnostics)?,
        };
        resolver.coerce(Operand::Literal(Json::String(value)), Some(kind), text.span, diagnostics)
    }

    /// The rules about the value's own size and spelling. One that has an error is reported and left out.
    fn format_rules(&self, form: &RulesForm, kind: &Type, diagnostics: &mut Diagnostics) -> Vec<Rule> {
        let mut rules = Vec::new();
        if let Some(most) = form.max_chars.cloned() {
            rules.push(Rule::MaxChars(most as usize));
        }
        if let Some(most) = form.max_items.cloned() {
            rules.push(Rule::MaxItems(most as usize));
        }
        if form.no_urls_except.get().is_some() {
            rules.push(Rule::NoUrlsExcept(form.no_urls_except.values()));
        }
        if form.hosts.get().is_some() {
            rules.push(Rule::Hosts(form.hosts.values()));
        }
        if let Some(text) = form.prefix.spanned()
            && let Some(prefix) = self.prefix(text, kind, diagnostics)
        {
            rules.push(Rule::Prefix(prefix));
        }
        if let Some(any) = form.any.spanned() {
            if any.value {
                rules.push(Rule::Any);
            } else {
                diagnostics.error(any.span, "`any` can only be `true`").hint("to allow nothing, write `one_of: []`");
            }
        }
        if let Some(text) = form.under.spanned()
            && let Some(folder) = self.folder(text, diagnostics)
        {
            rules.push(Rule::Under { folder, hidden: form.hidden.cloned().unwrap_or(false) });
        }
        rules
    }

    fn folder(&self, text: &Spanned<FixedText>, diagnostics: &mut Diagnostics) -> Option<Operand> {
        let resolver = self.resolver.at_site(ReferenceSite::Operand);
        if !text.text.starts_with('/') {
            let reference = resolver.reference(&text.with(text.text.clone()), diagnostics)?;
            return resolver.coerce(Operand::Reference(reference), Some(&Type::Path), text.span, diagnostics);
        }
        refuse_wildcard(text, diagnostics)?;
        let folder = resolver.fixed_text(text, "write one reference to the whole folder", diagnostics)?;
        resolver.coerce(Operand::Literal(Json::String(folder)), Some(&Type::Path), text.span, diagnostics)
    }

    fn prefix(&self, text: &Spanned<FixedText>, kind: &Type, diagnostics: &mut Diagnostics) -> Option<String> {
        refuse_wildcard(text, diagnostics)?;
        let instead = "`prefix` takes fixed text. For a value of the task, use `equals`, `in` or `under`";
        let prefix = self.resolver.at_site(ReferenceSite::Operand).fixed_text(text, instead, diagnostics)?;
        if prefix.is_empty() {
            return diagnostics.error(text.span, "everything starts with this").hint("write `any: true`").none();
        }
        if matches!(kind, Type::Url { .. }) && !prefix.starts_with("https://") {
            return diagnostics.error(text.span, "no URL starts with this").hint("write it from `https://` on").none();
        }
        Some(prefix)
    }

    fn nested(&self, form: &RulesForm, subject: RuleSubject<'_>, diagnostics: &mut Diagnostics) -> Vec<Rule> {
        let mut rules = Vec::new();
        if let (Some(each), Type::List { of, .. }) = (form.each.spanned(), subject.kind) {
            if let Some(span) = each.r#where.key_span {
                let hint = "a condition cannot name one item. Have a lookup return the list, and use `in`";
                diagnostics.error(span, "`where` does not go under `each`").hint(hint);
            }
            rules.push(Rule::Each(self.compile(each, RuleSubject { kind: of, ..subject }, diagnostics)));
        }
        if let (Some(span), Type::Record(fields)) = (form.fields.key_span, subject.kind) {
            Self::require_rules_for_all(&form.fields, fields, span, diagnostics);
            rules.push(Rule::Fields(self.for_fields(&form.fields, fields, diagnostics)));
        }
        if let Some(branches) = form.any_of.get() {
            let branches = branches.iter().map(|branch| self.compile(branch, subject, diagnostics)).collect();
            let otherwise = form.r#else.spanned().map(|otherwise| {
                let voters = if let ShortOrLong::Long(voters) = &otherwise.value { Some(voters) } else { None };
                approval::in_place_of_rule(otherwise.span, voters, self.resolver, diagnostics)
            });
            rules.push(Rule::AnyOf { branches, otherwise });
        }
        rules
    }

    fn compared_reference(
        &self,
        text: &Spanned<String>,
        kind: &Type,
        subject: RuleSubject<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Reference> {
        let resolver = self.resolver.at_site(ReferenceSite::Operand);
        let reference = resolver.reference(text, diagnostics)?;
        if reference == Root::Argument(subject.name.to_owned()).into() {
            let hint = "compare it with an input or a binding";
            return diagnostics
                .error(text.span, format!("this compares `{}` with itself", subject.name))
                .hint(hint)
                .none();
        }
        resolver.coerce(Operand::Reference(reference.clone()), Some(kind), text.span, diagnostics).map(|_| reference)
    }

    fn results_rule(
        &self,
        text: &Spanned<String>,
        subject: RuleSubject<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Rule> {
        let (name, field) = text.split_once('.').unwrap_or((text, subject.name));
        let Some((tool, result)) = self.results.iter().find(|(tool, _)| tool.as_str() == name) else {
            return diagnostics.unknown(text.span, "granted tool", name, self.results.keys()).none();
        };
        let (returns, fields) = result.as_ref()?;
        let field = &returned_name(field, fields);
        if !fields.contains(field) {
            let hint =
                format!("write `{tool}.FIELD`, with one of: {}", Vec::from_iter(fields.iter().cloned()).join(", "));
            return diagnostics.error(text.span, format!("`{tool}` returns no field `{field}` here")).hint(hint).none();
        }
        Some(Rule::FromResultsOf { tool: (*tool).clone(), field: field.to_owned(), trusted: returns.trusts(field) })
    }
}

fn refuse_wildcard(text: &Spanned<FixedText>, diagnostics: &mut Diagnostics) -> Option<()> {
    if text.text.contains('*') && !text.is_verbatim {
        let hint = format!("remove it: whatever follows is allowed. {}", verbatim_hint());
        return diagnostics.error(text.span, "`*` is no wildcard here").hint(hint).none();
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
fn check_applicable(form: &RulesForm, kind: &Type, diagnostics: &mut Diagnostics) {
    use Type::*;
    let is_text = matches!(kind, Id | Text | Enum(_) | Email | Url { .. } | Path);
    let is_single = !kind.is_compound();
    for (key_span, fits) in [
        (form.one_of.key_span, is_single),
        (form.r#in.key_span, !matches!(kind, List { .. })),
        (form.min.key_span, is_ordered(kind)),
        (form.max.key_span, is_ordered(kind)),
        (form.within_days_of.key_span, matches!(kind, Date | Datetime)),
        (form.from_results_of.key_span, is_single && *kind != Money),
        (form.max_chars.key_span, is_text),
        (form.no_urls_except.key_span, matches!(kind, Id | Text)),
        // As a prefix, `https://a.example` would also admit `https://a.example.evil.net`.
        (form.prefix.key_span, matches!(kind, Id | Text | Path) || form.hosts.is_written()),
        (form.hosts.key_span, matches!(kind, Url { .. })),
        (form.under.key_span, *kind == Path),
        (form.each.key_span, matches!(kind, List { .. })),
        (form.max_items.key_span, matches!(kind, List { .. })),
        (form.fields.key_span, matches!(kind, Record(_))),
    ] {
        if let Some(span) = key_span
            && !fits
        {
            let hint = match kind {
                List { .. } => "put the rules for its items under `each`",
                Record(_) => "put the rules for its fields under `fields`",
                Map { .. } | Json => "no rule sees inside it. To bound its parts, give it the type `record`",
                Url { .. } => "bound a URL with `hosts`",
                _ => "use another rule, or change the argument's type in the tool",
            };
            diagnostics.error(span, format!("this rule does not apply to the type `{kind}`")).hint(hint);
        }
    }
    let compares_days = matches!(kind, Type::Date | Type::Datetime)
        && (form.equals.is_written() || form.min.is_written() || form.max.is_written());
    for (key_span, partner, has_partner) in [
        (form.within_days_of.key_span, "days", form.days.is_written()),
        (form.days.key_span, "within_days_of", form.within_days_of.is_written()),
        (form.zone.key_span, "within_days_of", form.within_days_of.is_written() || compares_days),
        (form.hidden.key_span, "under", form.under.is_written()),
        (form.r#else.key_span, "any_of", form.any_of.is_written()),
    ] {
        if let Some(span) = key_span
            && !has_partner
        {
            diagnostics
                .error(span, format!("this key goes with `{partner}`"))
                .hint(format!("add `{partner}` beside it"));
        }
    }
}
