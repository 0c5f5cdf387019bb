//! Who Remit takes the visitor for, and making a passkey. It counts only once somebody has put it in the bundle.

use axum::extract::Form;
use axum::response::Response;
use maud::html;
use remit_evidence::person::passkey::Passkey;
use remit_identity::openid::jwt::unverified_claim;
use serde::Deserialize;
use serde_json::json;

use crate::error::{PageError, PageResult};
use crate::view::{Tab, row, text};
use crate::visitor::Visitor;

#[derive(Deserialize)]
pub(crate) struct EnrolmentForm {
    passkey: String,
}

pub(crate) async fn show(visitor: Visitor) -> Response {
    let name = &visitor.caller.name;
    let passkeys = visitor.passkeys();
    let subject = subject(&visitor);
    let memberships =
        Vec::from_iter(visitor.caller.memberships.iter().filter(|membership| !membership.roles.is_empty()));
    let body = html! { div.narrow {
        h1 { (text(name)) }
        section.card {
            h2 { "Roles" }
            @if memberships.is_empty() { p { "You have none, so you see only what is asked in your own name." } }
            dl {
                @for membership in memberships { @for role in &membership.roles { (row(text(role), html! { @match &membership.tenants {
                    Some(tenants) => { "in " (text(Vec::from_iter(tenants.iter().map(|tenant| tenant.as_str())).join(", "))) }
                    None => "in every tenant",
                } })) } }
                @if let Some(subject) = &subject { (row("Login subject", text(subject))) }
            }
        }
        form.card method="post" action="/you" {
            h2 { "Passkeys" }
            p { "A high-risk action takes your own signature. " @if passkeys.is_empty() { "You have no passkey yet." } @else { "Passkeys that count for you: " (passkeys.len()) "." } }
            p.banner.bad role="alert" hidden {}
            button.primary type="button" data-enrol=(json!({"name": name, "keys": passkeys})) { "Make a passkey" }
        }
        form method="post" action="/logout" { button { "Log out" } }
    } };
    visitor.page(Tab::You, "You", &body)
}

pub(crate) async fn enrol(visitor: Visitor, Form(EnrolmentForm { passkey }): Form<EnrolmentForm>) -> PageResult {
    Passkey::parse(&passkey).map_err(PageError::malformed)?;
    // JSON's strings are YAML's too.
    let name = json!(visitor.caller.name);
    let is_listed = visitor.console.bundle.people.0.contains_key(&visitor.caller.name);
    let mut lines = format!("people:\n  {name}:\n");
    // A new entry needs the subject, or their login would no longer find them.
    if !is_listed && let Some(subject) = subject(&visitor) {
        lines += &format!("    subjects: [{}]\n", json!(subject));
    }
    lines += &format!("    keys:\n      - {}", json!(passkey));
    let body = html! { div.narrow {
        h1 { "One step is left" }
        section.card {
            p { "Have this added to " code { "remit.yaml" } ", beside what it has for you. The passkey counts once that is deployed." }
            pre { (lines) }
            p.quiet { "Whoever reviews that change should hear from you that it is yours." }
        }
    } };
    Ok(visitor.page(Tab::You, "Your passkey", &body))
}

fn subject(visitor: &Visitor) -> Option<String> {
    unverified_claim(visitor.token.as_ref()?, "sub")?.as_str().map(str::to_owned)
}
