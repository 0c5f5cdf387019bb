use remit_contract::ReasonCode::{ApprovalExpired, ApprovalRefused, DuplicateAction, StateChanged};
use remit_contract::{Period, State};
use remit_evidence::Service;
use remit_evidence::Verdict::{Approve, Reject};
use tonic::service::Routes;

use crate::support::world::Ground;
use crate::support::{Database, Files, World, assert_denied, assert_state};

on_both_ledgers!(
    nobody_approves_their_own_request_however_it_is_spelled,
    a_quorum_takes_different_people_and_one_vote_serves_one_action,
    tiers_with_different_roles_take_different_people,
    a_refused_action_cannot_be_asked_again,
    a_vote_must_still_count_when_the_action_runs,
    a_router_confirms_only_where_its_word_is_asked_for,
);

async fn nobody_approves_their_own_request_however_it_is_spelled(database: Database) {
    let world = World::refunds(database).await;
    for principal in ["deputy", "Deputy", "deputy@SHOP.example"] {
        let waiting = world.refund(&world.open_for(principal).await, "230").await;
        for person in ["deputy", "intern", "operator"] {
            assert!(world.vote(person, &waiting, Approve).await.unwrap_err().to_string().contains("no say"));
        }
    }
    assert!(world.client("deputy").await.waiting_actions().await.unwrap().is_empty());
    assert_eq!(world.client("supervisor").await.waiting_actions().await.unwrap().len(), 3);

    let world = world.stop().await.start(&Files::refunds().replace("by: refund_approver", "by: principal")).await;
    let task = world.open_for("Intern").await;
    let waiting = world.refund(&task, "230").await;
    assert!(world.vote("supervisor", &waiting, Approve).await.is_err());
    assert!(world.vote("intern", &waiting, Approve).await.unwrap());
    assert_state(&world.settled(&task, &waiting).await, State::Committed);
}

async fn a_quorum_takes_different_people_and_one_vote_serves_one_action(database: Database) {
    let world = World::start(database, &Files::refunds().replace("valid_for: 10m", "quorum: 2")).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    let (first, second) = (world.refund_of(&task, &payment, "230").await, world.refund(&task, "230").await);
    assert_eq!(world.refund_of(&task, &payment, "230.0").await.action, first.action);
    assert_denied(&world.refund_of(&task, &payment, "229").await, DuplicateAction);
    assert!(!world.vote("supervisor", &first, Approve).await.unwrap());
    assert!(world.vote("supervisor", &first, Approve).await.is_err());
    assert!(world.vote("deputy", &first, Approve).await.unwrap());
    assert_state(&world.settled(&task, &first).await, State::Committed);
    assert!(world.vote("deputy", &first, Approve).await.is_err());
    assert_state(&world.now(&task, &second).await, State::PendingApproval);
    assert_eq!(world.desk.refunded(), [23_000]);
}

async fn a_refused_action_cannot_be_asked_again(database: Database) {
    let world = World::refunds(database).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    let waiting = world.refund_of(&task, &payment, "230").await;
    assert!(world.vote("supervisor", &waiting, Reject).await.unwrap());
    assert!(world.vote("deputy", &waiting, Approve).await.is_err());
    assert_denied(&world.settled(&task, &waiting).await, ApprovalRefused);
    for amount in ["230", "229.99"] {
        assert_denied(&world.refund_of(&task, &payment, amount).await, ApprovalRefused);
    }
    assert_state(&world.refund_of(&world.open().await, &payment, "230").await, State::PendingApproval);
    assert_eq!(world.receipts().await[2]["receipt"]["action"]["votes"][0]["verdict"], "reject");
}

async fn a_vote_must_still_count_when_the_action_runs(database: Database) {
    let dismissed = Files::refunds().replace("supervisor: {roles: [refund_approver]}", "supervisor: {}");
    for (files, delay, denial) in
        [(Files::refunds(), 9, None), (Files::refunds(), 10, Some(ApprovalExpired)), (dismissed, 0, Some(StateChanged))]
    {
        // With no broker, the decided action stays in the outbox until the services start again.
        let mut ground = Ground::new(database).await;
        ground.stand_in = Some((Service::CredentialBroker, Routes::default()));
        let world = ground.start(&Files::refunds()).await;
        let task = world.open().await;
        let waiting = world.refund(&task, "230").await;
        world.vote("supervisor", &waiting, Approve).await.unwrap();
        world.clock.advance(Period::minutes(delay));
        let world = world.stop().await.start(&files).await;
        match (world.settled(&task, &waiting).await, denial) {
            (outcome, Some(code)) => assert_denied(&outcome, code),
            (outcome, None) => assert_state(&outcome, State::Committed),
        }
    }
}

async fn a_router_confirms_only_where_its_word_is_asked_for(database: Database) {
    let routes = "routes:\n  - {router: kiosk, profiles: [refund], workloads: [agent/support]}\n";
    let mut ground = Ground::new(database).await;
    for (approval, counts) in
        [("by: refund_approver", false), ("by: principal", false), ("by: principal, proof: router", true)]
    {
        let world =
            ground.start(&Files::refunds().replace("by: refund_approver", approval).replace("routes:\n", routes)).await;
        let task = world.open_for("a customer").await;
        let waiting = world.refund(&task, "230").await;
        for outsider in ["helpdesk", "agent/support"] {
            assert!(world.vote(outsider, &waiting, Approve).await.is_err(), "{outsider}");
        }
        assert_eq!(world.vote("kiosk", &waiting, Approve).await.is_ok(), counts, "{approval}");
        if counts {
            assert_state(&world.settled(&task, &waiting).await, State::Committed);
            assert_eq!(world.receipts().await.pop().unwrap()["receipt"]["action"]["votes"][0]["proof"], "router");
        }
        ground = world.stop().await;
    }
}

async fn tiers_with_different_roles_take_different_people(database: Database) {
    let tiers = "[{by: manager}, {when: cost > 100, by: refund_approver}, {when: cost > 200, by: refund_approver, valid_for: 5m}]";
    let files = Files::refunds()
        .replace("{when: cost > 200, by: refund_approver, valid_for: 10m, show: [customer]}", tiers)
        .replace("intern: {}", "both: {roles: [manager, refund_approver]}\n  manager: {roles: [manager]}");
    let world = World::start(database, &files).await;
    // Whichever role is left, one more person fills it: the two tiers of one role share a vote.
    for second in ["manager", "supervisor"] {
        let task = world.open().await;
        let waiting = world.refund(&task, "230").await;
        assert!(!world.vote("both", &waiting, Approve).await.unwrap());
        assert!(world.vote("both", &waiting, Approve).await.is_err());
        assert_state(&world.now(&task, &waiting).await, State::PendingApproval);
        assert!(world.vote(second, &waiting, Approve).await.unwrap());
        assert_state(&world.settled(&task, &waiting).await, State::Committed);
    }
}
