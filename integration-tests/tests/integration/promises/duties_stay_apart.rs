//! Nobody approves their own request, and a quorum takes different people.

use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict::{Approve, Reject};
use remit_types::outcome::ReasonCode::{ApprovalExpired, ApprovalRefused, DuplicateAction, StateChanged};
use remit_types::outcome::State;
use remit_types::time::Period;
use tonic::service::Routes;

use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    nobody_approves_their_own_request_however_it_is_spelled,
    a_quorum_takes_different_people_and_one_vote_serves_one_action,
    tiers_with_different_roles_take_different_people,
    a_refused_action_cannot_be_asked_again,
    a_vote_must_still_count_when_the_action_runs,
    a_router_confirms_only_where_its_word_is_asked_for,
);

async fn nobody_approves_their_own_request_however_it_is_spelled(database: Database) {
    let env = TestEnv::refunds(database).await;
    for principal in ["deputy", "Deputy", "deputy@SHOP.example"] {
        let waiting = env.refund(&env.open_task_for(principal).await, "230").await;
        for person in ["deputy", "intern", "operator"] {
            assert!(env.vote(person, &waiting, Approve).await.unwrap_err().to_string().contains("no say"));
        }
    }
    assert!(env.client("deputy").await.waiting_actions().await.unwrap().is_empty());
    assert_eq!(env.client("supervisor").await.waiting_actions().await.unwrap().len(), 3);

    let files = BundleFiles::refunds().set("profiles.refund.tools.refund_payment.approval.by", "principal");
    let env = env.stop().await.start(&files).await;
    let task = env.open_task_for("Intern").await;
    let waiting = env.refund(&task, "230").await;
    assert!(env.vote("supervisor", &waiting, Approve).await.is_err());
    assert!(env.vote("intern", &waiting, Approve).await.unwrap());
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
}

async fn a_quorum_takes_different_people_and_one_vote_serves_one_action(database: Database) {
    let files = BundleFiles::refunds()
        .remove("profiles.refund.tools.refund_payment.approval.valid_for")
        .add("profiles.refund.tools.refund_payment.approval.quorum", "2");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let first = env.refund_of(&task, &payment, "230").await;
    let second = env.refund(&task, "230").await;
    assert_eq!(env.refund_of(&task, &payment, "230.0").await.action, first.action);
    assert_denied(&env.refund_of(&task, &payment, "229").await, DuplicateAction);
    assert!(!env.vote("supervisor", &first, Approve).await.unwrap());
    assert!(env.vote("supervisor", &first, Approve).await.is_err());
    assert!(env.vote("deputy", &first, Approve).await.unwrap());
    assert_state(&env.final_outcome(&task, &first).await, State::Committed);
    assert!(env.vote("deputy", &first, Approve).await.is_err());
    assert_state(&env.current_outcome(&task, &second).await, State::PendingApproval);
    assert_eq!(env.system.refunded(), [23_000]);
}

async fn a_refused_action_cannot_be_asked_again(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let waiting = env.refund_of(&task, &payment, "230").await;
    assert!(env.vote("supervisor", &waiting, Reject).await.unwrap());
    assert!(env.vote("deputy", &waiting, Approve).await.is_err());
    assert_denied(&env.final_outcome(&task, &waiting).await, ApprovalRefused);
    for amount in ["230", "229.99"] {
        assert_denied(&env.refund_of(&task, &payment, amount).await, ApprovalRefused);
    }
    assert_state(&env.refund_of(&env.open_task().await, &payment, "230").await, State::PendingApproval);
    assert_eq!(env.receipts().await[2]["receipt"]["action"]["votes"][0]["verdict"], "reject");
}

async fn a_vote_must_still_count_when_the_action_runs(database: Database) {
    let dismissed = BundleFiles::refunds().remove("people.supervisor.roles");
    for (files, delay, denial) in [
        (BundleFiles::refunds(), 9, None),
        (BundleFiles::refunds(), 10, Some(ApprovalExpired)),
        (dismissed, 0, Some(StateChanged)),
    ] {
        // With no broker, the decided action stays in the outbox until the services start again.
        let mut builder = TestEnvBuilder::new(database).await;
        builder.replaced_service = Some((Service::CredentialBroker, Routes::default()));
        let env = builder.start(&BundleFiles::refunds()).await;
        let task = env.open_task().await;
        let waiting = env.refund(&task, "230").await;
        env.vote("supervisor", &waiting, Approve).await.unwrap();
        env.clock.advance(Period::minutes(delay));
        let env = env.stop().await.start(&files).await;
        let outcome = env.final_outcome(&task, &waiting).await;
        match denial {
            Some(code) => assert_denied(&outcome, code),
            None => assert_state(&outcome, State::Committed),
        }
    }
}

async fn a_router_confirms_only_where_its_word_is_asked_for(database: Database) {
    // The first route's router opens the tasks.
    let routes = "
        - {router: kiosk, profiles: [refund], workloads: [agent/support]}
        - {router: helpdesk, profiles: [refund], workloads: [agent/support, agent/other]}";
    let mut builder = TestEnvBuilder::new(database).await;
    for (approval, counts) in
        [("by: refund_approver", false), ("by: principal", false), ("by: principal, proof: router", true)]
    {
        let files = BundleFiles::refunds()
            .set(
                "profiles.refund.tools.refund_payment.approval",
                &format!("{{when: cost > 200, {approval}, valid_for: 10m, show: [customer]}}"),
            )
            .set("routes", routes);
        let env = builder.start(&files).await;
        let task = env.open_task_for("a customer").await;
        let waiting = env.refund(&task, "230").await;
        for outsider in ["helpdesk", "agent/support"] {
            assert!(env.vote(outsider, &waiting, Approve).await.is_err(), "{outsider}");
        }
        assert_eq!(env.vote("kiosk", &waiting, Approve).await.is_ok(), counts, "{approval}");
        if counts {
            assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
            assert_eq!(env.receipts().await.pop().unwrap()["receipt"]["action"]["votes"][0]["proof"], "router");
        }
        builder = env.stop().await;
    }
}

async fn tiers_with_different_roles_take_different_people(database: Database) {
    let tiers = "[{by: manager}, {when: cost > 100, by: refund_approver}, {when: cost > 200, by: refund_approver, valid_for: 5m}]";
    let files = BundleFiles::refunds()
        .set("profiles.refund.tools.refund_payment.approval", tiers)
        .add("people.both", "{roles: [manager, refund_approver]}")
        .add("people.manager", "{roles: [manager]}");
    let env = TestEnv::start(database, &files).await;
    // Whichever role is left, one more person fills it: the two tiers of one role share a vote.
    for second in ["manager", "supervisor"] {
        let task = env.open_task().await;
        let waiting = env.refund(&task, "230").await;
        assert!(!env.vote("both", &waiting, Approve).await.unwrap());
        assert!(env.vote("both", &waiting, Approve).await.is_err());
        assert_state(&env.current_outcome(&task, &waiting).await, State::PendingApproval);
        assert!(env.vote(second, &waiting, Approve).await.unwrap());
        assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
    }
}
