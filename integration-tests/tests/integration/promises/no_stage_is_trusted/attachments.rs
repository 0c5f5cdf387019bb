//! Terms travel by digest, and a stage gets only the attachments that it needs.

use remit_evidence::service::Service;
use remit_proto::v1;
use remit_types::outcome::ReasonCode::{RuleFailed, StateChanged};
use remit_types::outcome::State;
use serde_json::json;

use super::rogue::RogueStage;
use crate::support::{Database, assert_denied, assert_state};

impl RogueStage {
    /// As an honest resolver first sends it.
    async fn resolve_without_terms(&self, amount: &str) -> v1::Envelope {
        let task = self.env.open_task().await;
        let envelope = self.sign_permissively(self.receive_refund(&task, amount).await).await;
        v1::Envelope { terms: Vec::new(), ..envelope }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_terms_travel_unasked_and_no_contract_or_record_passes_the_policy_stage() {
    let rogue = RogueStage::start(Database::Sqlite, Service::PolicyEvaluator).await;
    let received = rogue.receive_refund(&rogue.env.open_task().await, "10").await;
    assert_eq!(received.tasks.len(), 1);
    assert_eq!(received.terms.len(), 0);

    // The policy stage has had to ask for the terms of this one.
    let rogue = RogueStage::start(Database::Sqlite, Service::Approval).await;
    let received = rogue.receive_refund(&rogue.env.open_task().await, "10").await;
    assert_eq!(received.tasks.len(), 0);
    assert_eq!(received.terms.len(), 0);
    assert_eq!(received.resolution.len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_policy_stage_asks_for_terms_once_for_all_the_tasks_that_share_them() {
    let rogue = RogueStage::start(Database::Sqlite, Service::StateResolver).await;
    let first = rogue.resolve_without_terms("10").await;
    assert!(rogue.forward(first.clone()).await.is_err());
    assert!(rogue.env.receipt_states().await.is_empty());

    let lineage = rogue.lineage(&first).await;
    assert_state(&rogue.forward_with(first, &lineage).await.unwrap(), State::Committed);
    assert_state(&rogue.forward(rogue.resolve_without_terms("20").await).await.unwrap(), State::Committed);
    assert_eq!(rogue.env.system.refunded(), [1_000, 2_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn false_terms_and_tasks_are_refused_and_never_kept() {
    let rogue = RogueStage::start(Database::Sqlite, Service::StateResolver).await;
    let envelope = rogue.resolve_without_terms("241").await;
    let lineage = rogue.lineage(&envelope).await;
    let terms = lineage.terms().next().unwrap();
    let task = lineage.task_texts().next().unwrap();
    let wider_terms = terms.text().replace("240", "999");
    let task_of_wider_terms = task.replace(
        &terms.digest().to_string(),
        &remit_types::contract_text::ContractText::digest_of_terms(&wider_terms).to_string(),
    );
    assert!(wider_terms != terms.text());
    assert!(task_of_wider_terms != task);

    for task in [task.to_owned(), task_of_wider_terms] {
        let sent =
            v1::Envelope { tasks: vec![task.into()], terms: vec![wider_terms.clone().into()], ..envelope.clone() };
        assert!(rogue.forward(sent).await.is_err());
    }
    assert!(rogue.env.receipt_states().await.is_empty());

    let outcome = rogue.forward_with(envelope, &lineage).await.unwrap();
    assert_denied(&outcome, RuleFailed);
    assert_eq!(rogue.receipt(&outcome).await.signed["stage"], json!(Service::PolicyEvaluator));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stage_cannot_have_the_broker_issue_another_credential() {
    let rogue = RogueStage::start(Database::Sqlite, Service::Approval).await;
    let task = rogue.env.open_task().await;
    for (system, scope) in [("bank", ""), ("desk", "everything")] {
        let access = Some(v1::GrantedAccess { system: system.to_owned(), scope: scope.to_owned() });
        let envelope = v1::Envelope { access, ..rogue.receive_refund(&task, "10").await };
        assert_denied(&rogue.pass_on(envelope).await, StateChanged);
    }
    assert!(rogue.env.system.effects().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn obligations_cannot_be_dropped_or_swapped_for_their_released_form() {
    let rogue = RogueStage::start(Database::Sqlite, Service::Approval).await;
    let task = rogue.env.open_task().await;
    let received = rogue.receive_refund(&task, "230").await;
    let none_needed = r#"{"approvals":[],"outside":null}"#;
    for (obligations, obligations_json) in
        [("".into(), ""), ("".into(), none_needed), (received.obligations.clone(), none_needed)]
    {
        let envelope = v1::Envelope { obligations, obligations_json: obligations_json.into(), ..received.clone() };
        assert!(rogue.forward(rogue.sign_permissively(envelope).await).await.is_err());
    }
    assert!(rogue.env.receipt_states().await.is_empty());
}
