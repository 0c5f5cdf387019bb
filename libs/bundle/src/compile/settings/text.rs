//! Text in `remit.yaml` that would be taken as it is written, where its author meant something else.
//!
//! Some keys have `${NAME}` filled in from the environment, once, when a service starts. No key has anything filled in
//! for a task, and no name is a pattern.

use std::fmt::Display;

use remit_evidence::service::Service;
use remit_types::names::WorkloadId;

use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;

/// What a tool's request can refer to, and so what an author may expect here too.
const REFERENCES: [&str; 6] = ["args", "key", "principal", "task", "tenant", "workload"];
const PER_TASK: &str = "nothing here is filled in for a task. Write the value, or list the system once for each";

/// Text in which nothing is filled in.
pub(crate) fn check_literal(text: &Spanned<impl Display>, diagnostics: &mut Diagnostics) {
    let written = text.value.to_string();
    if written.is_empty() || written.trim() != written {
        diagnostics.error(text.span, "this is empty, or has a space at one end").hint("write the value alone");
    } else if written.contains("${") || bare_variable(&written).is_some() || placeholders(&written).next().is_some() {
        diagnostics
            .error(text.span, "this would be taken as it is written")
            .hint("nothing is filled in here. Write the value");
    }
}

/// A name that is compared whole.
pub(crate) fn check_name(text: &Spanned<impl Display>, diagnostics: &mut Diagnostics) {
    check_literal(text, diagnostics);
    if has_wildcard(&text.value.to_string()) {
        diagnostics.error(text.span, "`*` is no wildcard").hint("names are compared whole. List each one");
    }
}

/// The name of a claim in a token.
pub(crate) fn check_claim_name(text: &Spanned<String>, diagnostics: &mut Diagnostics) {
    check_name(text, diagnostics);
    // A claim that is named by a URI has dots of its own.
    if text.contains('.') && !text.contains([':', '/']) {
        let hint = "have the provider put the value in a claim of its own, and name that";
        diagnostics.error(text.span, "a claim inside another is not read").hint(hint);
    }
}

/// A workload that calls Remit, or that Remit calls.
pub(crate) fn check_workload(id: &Spanned<WorkloadId>, diagnostics: &mut Diagnostics) {
    let is_service = |service: &Service| id.as_str() == format!("remit/{service}");
    if Service::ALL.iter().any(is_service) {
        diagnostics
            .error(id.span, "this is one of Remit's own services")
            .hint("give the workload a SPIFFE ID of its own");
    }
    let Some(whole) = id.as_str().strip_prefix("spiffe://") else { return };
    match whole.split_once('/') {
        None => {
            diagnostics.error(id.span, "this is a trust domain, and no workload").hint("add the workload's path");
        }
        Some((domain, _)) if domain.contains(char::is_uppercase) => {
            diagnostics.error(id.span, "no trust domain has a capital letter").hint("write it in lower case");
        }
        Some(_) => {}
    }
}

/// Text in which `${NAME}` is filled in, and nothing else.
pub(crate) fn check_expanded(text: &Spanned<String>, diagnostics: &mut Diagnostics) {
    if text.trim().is_empty() {
        diagnostics.error(text.span, "this is empty").hint("give it a value, or remove the key");
    }
    if let Some(placeholder) = placeholders(text).next() {
        diagnostics.error(text.span, format!("`{{{placeholder}}}` would be taken as it is written")).hint(PER_TASK);
    }
    let bare = text.split(['/', '=']).find_map(bare_variable);
    check_variables(text, bare, diagnostics);
}

/// The path of a file.
pub(crate) fn check_path(text: &Spanned<String>, diagnostics: &mut Diagnostics) {
    check_expanded(text, diagnostics);
    refuse_tilde(text, diagnostics);
}

/// A word of a program's command or environment. The program may have templates and a shell of its own.
pub(crate) fn check_program_word(text: &Spanned<String>, diagnostics: &mut Diagnostics) {
    if let Some(placeholder) = placeholders(text).find(|placeholder| is_reference(placeholder)) {
        diagnostics.error(text.span, format!("`{{{placeholder}}}` would be taken as it is written")).hint(PER_TASK);
    }
    let bare = text.split(['/', ':']).next().and_then(bare_variable);
    check_variables(text, bare, diagnostics);
}

/// The value of a header that goes with every request.
pub(crate) fn check_header_value(text: &Spanned<String>, diagnostics: &mut Diagnostics) {
    let is_reference = text.strip_prefix('$').is_some_and(is_dotted_name);
    if is_reference || placeholders(text).next().is_some() {
        let hint = "a system's headers are fixed. For a value of the task, use `headers` in the tool's `call`";
        diagnostics.error(text.span, "this would be sent as it is written").hint(hint);
    }
}

pub(crate) fn refuse_tilde(text: &Spanned<String>, diagnostics: &mut Diagnostics) {
    if text.starts_with("~/") {
        diagnostics.error(text.span, "no shell expands `~` here").hint("write `${HOME}`, or the whole path");
    }
}

/// `address`, with a harmless value of the right kind in place of each variable. What is wrong with that is wrong
/// whatever the environment holds.
pub(crate) fn sample_url(address: &str) -> String {
    let mut sample = String::new();
    let mut rest = address;
    while let Some((before, variable)) = rest.split_once("${") {
        rest = variable.split_once('}').map_or("", |(_, after)| after);
        sample += before;
        sample += match sample.chars().last() {
            None if rest.starts_with("://") => "https",
            None => "https://localhost",
            Some('/' | '@') => "localhost",
            Some('[') => "::1",
            Some(_) => "",
        };
    }
    sample + rest
}

pub(crate) fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn check_variables(text: &Spanned<String>, bare: Option<&str>, diagnostics: &mut Diagnostics) {
    for after in text.split("${").skip(1) {
        match after.split_once('}') {
            None => {
                diagnostics.error(text.span, "this has a `${` that is never closed").hint("write `${NAME}`");
            }
            Some((name, _)) if is_reference(name) => {
                diagnostics.error(text.span, format!("`{name}` would be read from the environment")).hint(PER_TASK);
            }
            Some((name, _)) if !is_variable(name) => {
                let hint = "write `${NAME}`, in letters, digits and `_`. There are no defaults";
                diagnostics.error(text.span, "this is not the name of a variable").hint(hint);
            }
            Some(_) => {}
        }
    }
    if let Some(name) = bare {
        let hint = if is_reference(name) { PER_TASK.to_owned() } else { format!("write `${{{name}}}`") };
        diagnostics.error(text.span, format!("`${name}` would be taken as it is written")).hint(hint);
    }
}

/// `NAME`, if the whole of `text` is `$NAME`. A word in lower case, such as OData's `$batch`, is no variable.
fn bare_variable(text: &str) -> Option<&str> {
    let is_in_capitals = |name: &str| is_variable(name) && is_dotted_name(name) && !name.contains(char::is_lowercase);
    text.strip_prefix('$').filter(|name| is_in_capitals(name) || is_reference(name))
}

/// What stands in each `{name}` that is not a `${NAME}`.
fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let befores = text.split('{');
    let afters = text.split('{').skip(1);
    let plain = befores.zip(afters).filter(|(before, _)| !before.ends_with('$'));
    plain.filter_map(|(_, after)| Some(after.split_once('}')?.0.trim())).filter(|inside| is_dotted_name(inside))
}

fn is_dotted_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') && text.split('.').all(is_variable)
}

fn is_reference(name: &str) -> bool {
    is_dotted_name(name) && name.split('.').next().is_some_and(|root| REFERENCES.contains(&root))
}

/// A `*` between two letters or digits may be part of an id that a provider made up.
fn has_wildcard(text: &str) -> bool {
    let befores = text.split('*');
    let afters = text.split('*').skip(1);
    befores
        .zip(afters)
        .any(|(before, after)| !before.ends_with(char::is_alphanumeric) || !after.starts_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variable_in_an_address_gets_a_sample_that_fits_its_position() {
        for (address, sample) in [
            ("https://a.example/v1", "https://a.example/v1"),
            ("${URL}/v1", "https://localhost/v1"),
            ("${SCHEME}://a.example", "https://a.example"),
            ("http://${HOST}/v1", "http://localhost/v1"),
            ("http://[${IP}]/v1", "http://[::1]/v1"),
            ("https://a.example/bot${KEY}", "https://a.example/bot"),
        ] {
            assert_eq!(sample_url(address), sample, "{address}");
        }
    }
}
