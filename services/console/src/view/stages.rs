//! How far an action got through the six stages.

use maud::{Markup, html};
use remit_evidence::service::Service;
use remit_types::outcome::State;

const STAGES: [(Service, &str); 6] = [
    (Service::ProposerIntake, "intake"),
    (Service::StateResolver, "resolver"),
    (Service::PolicyEvaluator, "policy"),
    (Service::Approval, "approval"),
    (Service::CredentialBroker, "broker"),
    (Service::Executor, "executor"),
];

/// `last` put it in `state`.
pub(crate) fn stages(last: Service, state: State) -> Markup {
    let tone = match state {
        State::Committed => "good",
        State::Denied | State::Rejected | State::FailedBeforeEffect => "bad",
        _ => "wary",
    };
    html! { ol.stages { @for (stage, name) in STAGES {
        @if stage < last { li.passed { span { (name) } } }
        @else if stage == last { li class=(tone) aria-current="step" { span { (name) } } }
        @else { li { span { (name) } } }
    } } }
}
