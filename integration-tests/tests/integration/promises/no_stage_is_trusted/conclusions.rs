//! A stage goes straight to the executor's `Conclude`, or attaches more than it should.

use remit_client::OpenedTask;
use remit_evidence::person::SignedByPerson;
use remit_evidence::service::Service;
use remit_evidence::token::{DecidedClaim, VotedClaim};
use remit_evidence::vote::{Vote, VoteVerdict};
use remit_proto::v1;
use remit_proto::v1::conclude_request::Conclusion;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::outcome::ReasonCode::{self, *};
use remit_types::outcome::State;
use remit_types::policy_decision::PolicyDecision;
use serde_json::{Value, json};
use strum::VariantNames;
use tonic::{Code, Status};

use super::STAGES;
use super::rogue::{RogueStage, attach_votes};
use crate::support::test_env::{CUSTOMER, new_task};
use crate::support::{BundleFiles, Database, assert_denied, assert_state};

on_both_ledgers!(
    no_stage_gets_an_oversized_field_into_a_receipt,
    a_stage_gives_only_its_own_reasons,
    a_call_that_cannot_be_read_is_denied_for_the_executors_own_reason,
    the_resolver_gets_no_other_tasks_outcome_as_a_repeat,
    an_action_that_is_parked_twice_takes_one_place,
    only_a_vote_refuses_or_ends_a_waiting_action,
    the_policy_stage_cannot_sign_in_a_policy_that_does_not_exist,
);

fn denial(code: ReasonCode) -> v1::Denial {
    let reason = v1::Reason { code: code.to_string(), rule: "a rule".to_owned(), message: "A message.".to_owned() };
    v1::Denial { reason: Some(reason), ..Default::default() }
}

fn explanation(rule_bytes: usize) -> Option<v1::Explanation> {
    Some(v1::Explanation { place: "p".to_owned(), rule: "r".repeat(rule_bytes), ..Default::default() })
}

fn records(param: String) -> Option<v1::RecordsRead> {
    let record = v1::RecordRead { lookup: "payment".to_owned(), params: vec![param], fields_json: "null".to_owned() };
    Some(v1::RecordsRead { records: vec![record] })
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(answer: Result<T, Status>, code: Code, words: &str) {
    let error = answer.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    assert!(error.message().contains(words), "{error}");
}

impl RogueStage {
    /// The control: left alone, a refund that reaches this stage commits, and the log verifies with its receipt.
    async fn assert_a_refund_commits(&self, task: &OpenedTask) -> Value {
        let outcome = self.pass_on(self.receive_refund(task, "10").await).await;
        assert_state(&outcome, State::Committed);
        self.receipt(&outcome).await.signed
    }
}

async fn no_stage_gets_an_oversized_field_into_a_receipt(database: Database) {
    let huge = "\u{1}".repeat(6 << 20);
    for stage in STAGES {
        let rogue = RogueStage::start(database, stage).await;
        let task = rogue.env.open_task().await;
        let envelope = rogue.receive_refund(&task, "10").await;
        let conclude = async |sent| rogue.conclude(envelope.clone(), Conclusion::Denial(sent)).await;
        match stage {
            Service::ProposerIntake => {
                let fields: [fn(&mut v1::Proposal) -> &mut String; 3] =
                    [|sent| &mut sent.tool, |sent| &mut sent.arguments_json, |sent| &mut sent.why];
                for field in fields {
                    let mut envelope = envelope.clone();
                    field(envelope.proposal.as_mut().unwrap()).clone_from(&huge);
                    let answer = rogue.conclude(envelope, Conclusion::Denial(denial(InvalidArguments))).await;
                    assert_refused(answer, Code::InvalidArgument, "`proposal` is not valid");
                }
            }
            Service::StateResolver => {
                let mut sent = denial(SystemUnavailable);
                sent.reason.as_mut().unwrap().message.clone_from(&huge);
                sent.explanation = explanation(6 << 20);
                assert_denied(&conclude(sent).await.unwrap(), SystemUnavailable);
            }
            Service::PolicyEvaluator => {
                let policy_decision = Some(v1::Ruling { deciding: vec![huge.clone()], ..Default::default() });
                for (field, sent) in [
                    ("explanation", v1::Denial { explanation: explanation(2 << 20), ..denial(RuleFailed) }),
                    ("records", v1::Denial { records: records(huge.clone()), ..denial(RuleFailed) }),
                    // These are too large only once they are escaped.
                    ("records", v1::Denial { records: records("\u{1}".repeat(60_000)), ..denial(RuleFailed) }),
                    ("ruling", v1::Denial { ruling: policy_decision, ..denial(RuleFailed) }),
                ] {
                    assert_refused(conclude(sent).await, Code::InvalidArgument, &format!("`{field}` is not valid"));
                }
                let explanation = explanation(500_000);
                assert_denied(&conclude(v1::Denial { explanation, ..denial(RuleFailed) }).await.unwrap(), RuleFailed);
            }
            Service::Approval => {
                let mut padded = envelope.clone();
                let vote = SignedByPerson { statement: "s".to_owned(), signature: "s".to_owned(), login: None };
                attach_votes(&mut padded, &vec![vote; 1_000]);
                let answer = rogue.conclude(padded, Conclusion::Denial(denial(ApprovalRefused))).await;
                assert_refused(answer, Code::FailedPrecondition, "more than 256 votes");

                let mut padded = rogue.receive_refund(&task, "230").await;
                padded.resolution = huge.clone().into();
                padded.tasks.push(huge.clone().into());
                padded.access.as_mut().unwrap().scope.clone_from(&huge);
                let waiting = rogue.conclude(padded, Conclusion::Park(v1::Park {})).await.unwrap();
                let action = waiting.action.unwrap();
                let parked =
                    rogue.env.ledger.view(None, Default::default(), move |view| view.waiting_envelope(&action));
                assert!(parked.await.unwrap().unwrap().len() < 20_000);
            }
            _ => {
                let mut credential = rogue.credential();
                credential.id = "c".repeat(limits::TOKEN_BYTES / 2);
                let answer = rogue.execute(rogue.sign(envelope.clone(), &credential)).await;
                assert_refused(answer, Code::InvalidArgument, "`credential` is not valid");
            }
        }
        rogue.assert_a_refund_commits(&task).await;
        let longest = rogue.env.export().await.iter().map(String::len).max().unwrap();
        assert!(longest < 20_000, "{stage}: {longest}");
    }
}

async fn a_stage_gives_only_its_own_reasons(database: Database) {
    for stage in STAGES {
        // Those that the executor cannot check, and those that are the stage's own and that the ledger shows to be
        // false.
        let (believed, disproved): (&[_], &[_]) = match stage {
            Service::ProposerIntake => (&[], &[InvalidContract, InvalidArguments]),
            Service::StateResolver => {
                (&[SystemUnavailable], &[InvalidContract, TaskEnded, TaskQuarantined, ToolNotGranted, InvalidArguments])
            }
            Service::PolicyEvaluator => (
                &[InvalidArguments, RuleFailed, DuplicateAction, BudgetExhausted],
                &[TaskEnded, TaskQuarantined, ToolNotGranted, Stopped, ApprovalRefused, Tainted],
            ),
            Service::Approval => (&[], &[ApprovalRefused, ApprovalExpired, StateChanged]),
            _ => (&[], &[]),
        };
        let rogue = RogueStage::start(database, stage).await;
        let task = rogue.env.open_task().await;
        for code in ReasonCode::VARIANTS.iter().map(|code| code.parse().unwrap()) {
            let answer =
                rogue.conclude(rogue.receive_refund(&task, "10").await, Conclusion::Denial(denial(code))).await;
            if believed.contains(&code) {
                let signed = rogue.receipt(&answer.unwrap()).await.signed;
                assert_eq!(signed["stage"], json!(stage));
                assert_eq!(signed["reason"]["code"], json!(code));
            } else if disproved.contains(&code) {
                assert_refused(answer, Code::FailedPrecondition, "does not bear this denial out");
            } else {
                assert_refused(answer, Code::PermissionDenied, &format!("`{code}` is not a reason that {stage} gives"));
            }
        }
        assert_eq!(rogue.env.receipt_states().await.len(), believed.len(), "{stage}");

        let done = rogue.assert_a_refund_commits(&task).await["id"].as_str().unwrap().to_owned();
        let answer = rogue.conclude(rogue.receive_refund(&task, "10").await, Conclusion::Repeats(done)).await;
        match stage {
            Service::StateResolver => assert_refused(answer, Code::FailedPrecondition, "this is no repeat"),
            _ => assert_refused(answer, Code::PermissionDenied, "only the resolver finds a repeat"),
        }
    }
}

async fn a_call_that_cannot_be_read_is_denied_for_the_executors_own_reason(database: Database) {
    let rogue = RogueStage::start(database, Service::StateResolver).await;
    let envelope = rogue.receive(&rogue.env.open_task().await, "wire_money", &json!({})).await.unwrap();
    let answer = rogue.conclude(envelope, Conclusion::Denial(denial(InvalidArguments))).await;
    assert_denied(&answer.unwrap(), ToolNotGranted);
}

async fn the_resolver_gets_no_other_tasks_outcome_as_a_repeat(database: Database) {
    let files =
        BundleFiles::refunds().add("profiles.refund.delegation", "{profiles: [refund], workloads: [agent/support]}");
    let rogue = RogueStage::start_with(database, Service::StateResolver, &files).await;
    let env = &rogue.env;
    let parent = rogue.env.open_task().await;
    let child = new_task("refund", "agent/support", &[("ticket_id", "T-1")]);
    let child = env.agent.delegate_task(&parent.contract, child).await.unwrap();
    let receive = async |task| rogue.receive(task, "read_ticket", &json!({"ticket_id": "T-1"})).await.unwrap();
    let first = rogue.pass_on(receive(&parent).await).await;
    let repeats = Conclusion::Repeats(first.action.unwrap().to_string());

    let answer = rogue.conclude(receive(&child).await, repeats.clone()).await;
    assert_refused(answer, Code::FailedPrecondition, "this is no repeat");
    let repeated = rogue.conclude(receive(&parent).await, repeats).await.unwrap();
    assert!(repeated.replayed);
    assert_eq!(repeated.result, first.result);
}

async fn an_action_that_is_parked_twice_takes_one_place(database: Database) {
    let rogue = RogueStage::start(database, Service::Approval).await;
    let task = rogue.env.open_task().await;
    let envelope = rogue.receive_refund(&task, "230").await;
    for is_a_repeat in [false, true] {
        let waiting = rogue.conclude(envelope.clone(), Conclusion::Park(v1::Park {})).await.unwrap();
        assert_eq!(waiting.state, State::PendingApproval);
        assert_eq!(waiting.replayed, is_a_repeat);
    }
    assert_eq!(rogue.env.budget_left(&task, "budget.pending").await, "2");
}

async fn only_a_vote_refuses_or_ends_a_waiting_action(database: Database) {
    // The policy stage goes back on an action that it has passed on.
    let rogue = RogueStage::start(database, Service::PolicyEvaluator).await;
    let env = &rogue.env;
    let task = rogue.env.open_task().await;
    let received = rogue.receive_refund(&task, "230").await;
    let mut envelope = received.clone();
    let mut summary = rogue.summary(&envelope).await;
    summary.facts.insert("task.customer".to_owned(), CUSTOMER.into());
    let tier = json!({"by": {"role": "refund_approver"}, "quorum": 1, "valid_for": "10m", "proof": "key"});
    let obligations = rogue.attach_obligations(&mut envelope, json!({"approvals": [tier]})).await;
    let claim = DecidedClaim { action: summary.digest(), cost: summary.cost, obligations };
    let waiting = rogue.forward(rogue.sign(envelope, &claim)).await.unwrap();
    for code in [ApprovalRefused, RuleFailed] {
        let answer = rogue.conclude(received.clone(), Conclusion::Denial(denial(code))).await;
        assert_refused(answer, Code::FailedPrecondition, "does not bear this denial out");
    }
    assert_eq!(env.receipt_states().await, ["pending_approval"]);
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);

    // The approval stage reports a refusal with no vote, and with one that does not count.
    let rogue = RogueStage::start(database, Service::Approval).await;
    let env = &rogue.env;
    let task = rogue.env.open_task().await;
    let park = async || {
        let envelope = rogue.receive_refund(&task, "230").await;
        let waiting = rogue.conclude(envelope.clone(), Conclusion::Park(v1::Park {})).await.unwrap();
        let digest = rogue.receipt(&waiting).await.signed["digest"].as_str().unwrap().parse().unwrap();
        let deployment = env.state.keyring.deployment().to_owned();
        let cast_at = env.clock.now();
        let action = waiting.action.unwrap();
        let expires_at = remit_types::time::Timestamp::never();
        (
            envelope,
            Vote { deployment, action, digest, verdict: VoteVerdict::Reject, cast_at, expires_at, comment: None },
        )
    };
    let signed_by = |person, vote: &Vote| vote.sign(&env.state.person_key(person).unwrap().unwrap()).unwrap();
    let refuse = async |mut envelope: v1::Envelope, votes: Vec<_>| {
        attach_votes(&mut envelope, &votes);
        rogue.conclude(envelope, Conclusion::Denial(denial(ApprovalRefused))).await
    };

    let (mut envelope, vote) = park().await;
    assert_refused(
        refuse(envelope.clone(), Vec::new()).await,
        Code::FailedPrecondition,
        "does not bear this denial out",
    );
    let approval = signed_by("supervisor", &Vote { verdict: VoteVerdict::Approve, ..vote });
    let answer = refuse(envelope.clone(), vec![approval.clone()]).await;
    assert_refused(answer, Code::FailedPrecondition, "does not bear this denial out");
    let claim = VotedClaim {
        votes: attach_votes(&mut envelope, &vec![approval; 200]),
        until: remit_types::time::Timestamp::never(),
    };
    let approved = rogue.forward(rogue.sign(envelope, &claim)).await.unwrap();
    assert_state(&approved, State::Committed);
    assert_eq!(rogue.receipt(&approved).await.signed["votes"].as_array().unwrap().len(), 1);

    let (envelope, vote) = park().await;
    assert_denied(&refuse(envelope, vec![signed_by("intern", &vote)]).await.unwrap(), StateChanged);

    let (envelope, vote) = park().await;
    let refused = refuse(envelope, vec![signed_by("supervisor", &vote)]).await.unwrap();
    assert_denied(&refused, ApprovalRefused);
    let signed = rogue.receipt(&refused).await.signed;
    assert_eq!(signed["votes"][0]["voter"], json!("supervisor"));
    assert_eq!(signed["votes"][0]["verdict"], json!("reject"));
}

async fn the_policy_stage_cannot_sign_in_a_policy_that_does_not_exist(database: Database) {
    let rogue = RogueStage::start(database, Service::PolicyEvaluator).await;
    let task = rogue.env.open_task().await;
    let external = json!({"allowed": true, "at": rogue.env.clock.now(), "id": "the-board-agreed"});

    let mut envelope = rogue.receive_refund(&task, "10").await;
    let summary = rogue.summary(&envelope).await;
    let obligations = rogue.attach_obligations(&mut envelope, json!({"approvals": [], "outside": external})).await;
    let claim = DecidedClaim { action: summary.digest(), cost: summary.cost, obligations };
    let allowed = rogue.forward(rogue.sign(envelope, &claim)).await.unwrap();
    assert_state(&allowed, State::Committed);
    assert_eq!(rogue.receipt(&allowed).await.signed["policies"], Value::Null);

    let policy_decision = json!({"set": Digest([1; 32]), "deciding": ["sanctions"], "outside": external});
    let policy_decision = Some(v1::Ruling::from(serde_json::from_value::<PolicyDecision>(policy_decision).unwrap()));
    let conclude = async |code| {
        let sent = v1::Denial { ruling: policy_decision.clone(), ..denial(code) };
        rogue.conclude(rogue.receive_refund(&task, "10").await, Conclusion::Denial(sent)).await
    };
    assert_refused(conclude(PolicyDenied).await, Code::PermissionDenied, "`policy_denied` is not a reason");
    assert_eq!(rogue.receipt(&conclude(RuleFailed).await.unwrap()).await.signed["policies"], Value::Null);
}
