//! Reads policy files, and finds what is wrong with them.

use std::collections::BTreeMap;

use cedar_policy::{Effect, Policy, PolicyId, PolicySet, Schema, ValidationMode, ValidationWarning, Validator};
use miette::Diagnostic;
use remit_config::bundle::Bundle;
use remit_config::policy_file::{PolicyDiagnostic, PolicyFile, Severity};
use remit_types::approval::{Approval, Approver, Proof};
use remit_types::limits::{self, defaults};
use remit_types::names::Role;
use remit_types::people::People;

use super::impossible_values::{ImpossibleValue, first_impossible_value};
use super::schema::schema;
use crate::input::canonical_principal;

const ANNOTATIONS: [&str; 4] = ["id", "advice", "approve", "quorum"];

/// By words in Cedar's message.
const HINTS: [(&str, &str); 4] = [
    ("impossible", "it would forbid nothing. Check each name after `has`, and write `action in` for a duty or a risk"),
    ("saw {currency", "this is money. Compare its `.minor_units`, such as pence"),
    ("attribute `args.", "name the action that has this argument, or test it with `has` first"),
    ("unrecognized action", "name a tool, or a group such as `Action::\"duty:commit\"`"),
];

/// A bundle's policies by name, and what is wrong with them.
#[derive(Default)]
pub(super) struct CompiledPolicies {
    pub(super) set: PolicySet,
    pub(super) effects: BTreeMap<String, PolicyEffect>,
    pub(super) diagnostics: Vec<PolicyDiagnostic>,
}

/// What is wrong, and what to do about it.
struct PolicyProblem {
    message: String,
    hint: String,
}

/// What it means when a policy matches.
#[derive(Debug)]
pub(super) enum PolicyEffect {
    Deny { advice: Option<String> },
    Approve(Approval),
}

pub(super) fn policies(bundle: &Bundle) -> CompiledPolicies {
    let mut compiled = CompiledPolicies::default();
    let Some(first) = bundle.policies.first() else { return compiled };
    match schema(bundle).parse::<Schema>().map(Validator::new) {
        Ok(validator) => {
            for file in &bundle.policies {
                compiled.add_file(file, &validator, bundle);
            }
        }
        Err(error) => compiled.diagnostics.push(first.diagnostic(Severity::Error, 0..0, error.to_string(), None)),
    }
    compiled
}

impl CompiledPolicies {
    fn add_file(&mut self, file: &PolicyFile, validator: &Validator, bundle: &Bundle) {
        let written = match file.text.parse::<PolicySet>() {
            Ok(written) => written,
            Err(errors) => {
                return self.diagnostics.extend(errors.iter().map(|error| from_cedar(file, Severity::Error, error)));
            }
        };
        // It is what a copy that failed, or has only just begun, leaves of a file that forbade something.
        if written.is_empty() {
            let hint = "put its policies back, or remove the file".to_owned();
            self.diagnostics.push(file.diagnostic(
                Severity::Error,
                0..0,
                "this file holds no policy".to_owned(),
                Some(hint),
            ));
        }
        let result = validator.validate(&written, ValidationMode::Strict);
        self.diagnostics.extend(result.validation_errors().map(|error| from_cedar(file, Severity::Error, error)));

        // Cedar also warns that a policy with an error is impossible, which would only repeat the error.
        if result.validation_passed() {
            for warning in result.validation_warnings() {
                // A `forbid` that can never match protects nothing, while its author thinks that it does.
                let never_matches = matches!(
                    warning,
                    ValidationWarning::ImpossiblePolicy(_) | ValidationWarning::InvalidActionApplication(_)
                );
                let severity = if never_matches { Severity::Error } else { Severity::Warning };
                self.diagnostics.push(from_cedar(file, severity, warning));
            }
        }

        for template in written.templates() {
            let unlinked = problem("a template is never linked", "write the entity in place of `?`");
            self.report(file, &template.to_string(), unlinked);
        }
        for policy in written.policies() {
            if let Err(found) = self.add(policy, bundle) {
                self.report(file, &policy.to_string(), found);
            }
        }
    }

    /// Reports a problem at the place where `file` has the text `source`.
    fn report(&mut self, file: &PolicyFile, source: &str, PolicyProblem { message, hint }: PolicyProblem) {
        let start = file.text.find(source).unwrap_or_default();
        self.diagnostics.push(file.diagnostic(Severity::Error, start..start + source.len(), message, Some(hint)));
    }

    fn add(&mut self, policy: &Policy, bundle: &Bundle) -> Result<(), PolicyProblem> {
        let people = &bundle.people;
        if policy.effect() == Effect::Permit {
            return Err(problem("a `permit` allows nothing: only a profile does", "write `forbid (..) unless { .. }`"));
        }
        if let Some((unknown, _)) = policy.annotations().find(|(key, _)| !ANNOTATIONS.contains(key)) {
            return Err(problem(format!("unknown annotation `@{unknown}`"), format!("use {}", ANNOTATIONS.join(", "))));
        }
        for literal in policy.entity_literals().iter().filter(|literal| literal.type_name().basename() == "Principal") {
            let written = literal.id().unescaped();
            let spelling =
                written.parse().map(|principal| canonical_principal(&principal, people).0).unwrap_or_default();
            if spelling != written {
                return Err(problem(format!("no principal is spelled {literal}"), format!("write {spelling:?}")));
            }
        }
        if let Some(ImpossibleValue { field, text, possible }) =
            first_impossible_value(&policy.to_json().unwrap_or_default(), bundle)
        {
            return Err(problem(
                format!("`{field}` is never {text:?}"),
                format!("expected one of: {}", Vec::from_iter(possible).join(", ")),
            ));
        }

        let name = policy.annotation("id").filter(|name| (1..=limits::NAME_BYTES).contains(&name.len()));
        let name =
            name.ok_or(problem("this policy has no name for receipts to give", "add `@id(\"a-short-name\")`"))?;
        let effect = effect_of(policy, people)?;
        let repeated = |_| problem(format!("two policies are named `{name}`"), "rename one");
        self.set.add(policy.new_id(PolicyId::new(name))).map_err(repeated)?;
        self.effects.insert(name.to_owned(), effect);
        Ok(())
    }
}

fn effect_of(policy: &Policy, people: &People) -> Result<PolicyEffect, PolicyProblem> {
    let role = match (policy.annotation("approve"), policy.annotation("quorum")) {
        (None, None) => return Ok(PolicyEffect::Deny { advice: policy.annotation("advice").map(str::to_owned) }),
        (None, Some(_)) => return Err(problem("`@quorum` goes with `@approve`", "add `@approve(\"ROLE\")`")),
        (Some(role), _) => {
            role.parse::<Role>().map_err(|_| problem("`@approve` names no role", "write `@approve(\"ROLE\")`"))?
        }
    };
    let quorum =
        policy.annotation("quorum").unwrap_or("1").parse().ok().filter(|quorum| (1..=limits::QUORUM).contains(quorum));
    let quorum = quorum.ok_or(problem("this quorum cannot be used", format!("it is from 1 to {}", limits::QUORUM)))?;
    let holders = people.count_with_role(&role);
    if holders < quorum as usize {
        let message = format!("this needs {quorum} with the role `{role}`, and `people` has {holders}");
        return Err(problem(message, "check its spelling, or give somebody the role"));
    }
    // The vote stands in for a rule, so nothing less than a key will do.
    let by = Approver::Role(role);
    let valid_for = defaults::VOTE_VALID_FOR;
    Ok(PolicyEffect::Approve(Approval { by, quorum, valid_for, proof: Proof::Key }))
}

fn problem(message: impl ToString, hint: impl ToString) -> PolicyProblem {
    PolicyProblem { message: message.to_string(), hint: hint.to_string() }
}

/// One of Cedar's own errors or warnings, with a hint in the terms of a bundle where there is one.
fn from_cedar(file: &PolicyFile, severity: Severity, diagnostic: &dyn Diagnostic) -> PolicyDiagnostic {
    let label = diagnostic.labels().into_iter().flatten().next();
    let span = label.as_ref().map_or(0..0, |label| label.offset()..label.offset() + label.len());
    let message = diagnostic.to_string();
    let own_hint = HINTS.iter().find(|(words, _)| message.contains(words)).map(|(_, hint)| hint.to_string());
    let hint = own_hint.or(diagnostic.help().map(|help| help.to_string())).or_else(|| Some(label?.label()?.to_owned()));
    // Cedar starts with a name of its own making for the policy.
    let own_words = message.strip_prefix("for policy `").and_then(|rest| rest.split_once(' '));
    file.diagnostic(severity, span, own_words.map_or(&*message, |(_, words)| words).to_owned(), hint)
}
