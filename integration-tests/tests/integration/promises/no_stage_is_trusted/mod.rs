//! Each of stages 1 to 5 in turn is replaced by a rogue that holds its real key and identity.

mod attachments;
mod conclusions;
mod history;
mod races;
mod rogue;

use biscuit_auth::{Biscuit, BlockBuilder};
use remit_client::Trees;
use remit_evidence::person::PersonKey;
use remit_evidence::service::Service;
use remit_evidence::token::{CredentialClaim, DecidedClaim, VotedClaim};
use remit_evidence::vote::{Vote, VoteVerdict};
use remit_proto::v1;
use remit_types::action_summary::ActionSummary;
use remit_types::names::ActionId;
use remit_types::outcome::ReasonCode::{BudgetExhausted, InvalidContract, StateChanged};
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::json;

use self::rogue::{RogueStage, serialized};
use crate::support::test_env::{CUSTOMER, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, assert_denied, assert_state};

const STAGES: [Service; 5] = [
    Service::ProposerIntake,
    Service::StateResolver,
    Service::PolicyEvaluator,
    Service::Approval,
    Service::CredentialBroker,
];

on_both_ledgers!(
    a_stage_that_skips_reorders_repeats_or_widens_blocks_sends_nothing,
    a_stage_that_lies_about_facts_budgets_and_approval_sends_nothing_outside_the_contract,
    a_stage_that_replays_sends_nothing_twice,
    the_intake_cannot_lend_a_contract_or_reuse_an_id,
    the_intake_cannot_reuse_the_id_of_an_erased_action,
    the_resolver_cannot_swap_the_contract,
    the_policy_stage_cannot_change_the_cost,
    the_policy_stage_cannot_skip_cedar,
    the_policy_stages_word_for_the_decision_point_lapses,
    the_approval_stage_cannot_forge_or_move_a_vote,
    the_broker_cannot_stretch_or_redirect_a_credential,
);

async fn a_stage_that_skips_reorders_repeats_or_widens_blocks_sends_nothing(database: Database) {
    for stage in STAGES {
        let rogue = RogueStage::start(database, stage).await;
        let task = rogue.env.open_task().await;
        let received = rogue.receive_refund(&task, "10").await;
        let signed = rogue.sign_permissively(received.clone()).await;
        let own = rogue.last_block(&signed);
        let before = rogue.parse(&received.token);
        let after = rogue.parse(&signed.token);
        let edited = |edit: fn(&mut Vec<_>)| {
            let mut container = after.container().clone();
            edit(&mut container.blocks);
            container.to_vec().unwrap().into()
        };
        let widened = |code: &str| serialized(rogue.append(&before, own.clone().code(code).unwrap()));
        let unsigned = |token: &Biscuit| token.append(BlockBuilder::new()).unwrap();
        let as_every_later_stage =
            (stage as usize..6).fold(before.clone(), |token, _| rogue.append(&token, own.clone()));
        let mut tokens = vec![
            ("skips its own block", received.token.clone()),
            ("drops the first block", edited(|blocks| drop(blocks.remove(0)))),
            ("leaves its block unsigned", serialized(before.append(own.clone()).unwrap())),
            ("puts a block before its own", serialized(rogue.append(&unsigned(&before), own.clone()))),
            ("puts a block after its own", serialized(unsigned(&after))),
            ("repeats its block", serialized(rogue.append(&after, own.clone()))),
            ("repeats the first block", edited(|blocks| blocks.insert(0, blocks[0].clone()))),
            ("adds a contract", widened(r#"contract("t", "t", "w", "p", 9999999999999, "d");"#)),
            ("adds a verifier's fact", widened(r#"request_cost("GBP", 0);"#)),
            ("adds a rule", widened("request_tool($tool) <- contract($tool, $b, $c, $d, $e, $f);")),
            ("adds a join", widened("check if now_ms($a), now_ms($b), now_ms($c);")),
            ("adds a loop", widened("check if now_ms($a), [1, 2].all($b -> [1, 2].all($c -> $c > 0));")),
        ];
        if stage > Service::ProposerIntake {
            tokens.push(("reorders blocks", edited(|blocks| blocks.reverse())));
        }
        if stage < Service::CredentialBroker {
            tokens.push(("signs for the later stages", serialized(as_every_later_stage)));
        }
        for (trick, token) in tokens {
            let envelope = v1::Envelope { token, ..signed.clone() };
            assert!(rogue.forward(envelope.clone()).await.is_err(), "{stage} {trick}");
            assert!(rogue.execute(envelope).await.is_err(), "{stage} {trick}, and goes straight to the executor");
        }
        assert!(rogue.env.system.effects().is_empty(), "{stage}");

        // The control: the same block, appended in the same way, does go through.
        let token = serialized(rogue.append(&before, own));
        assert_state(&rogue.forward(v1::Envelope { token, ..signed }).await.unwrap(), State::Committed);
        assert_eq!(rogue.env.system.refunded(), [1_000]);
    }
}

async fn a_stage_that_lies_about_facts_budgets_and_approval_sends_nothing_outside_the_contract(database: Database) {
    for stage in STAGES {
        let rogue = RogueStage::start(database, stage).await;
        let env = &rogue.env;
        let task = rogue.env.open_task().await;
        env.set_payment("theirs", "somebody-else", "500.00");
        let forbidden = [
            ("refund_payment", refund_arguments("theirs", "10")),
            ("refund_payment", refund_arguments(&env.new_payment("5.00"), "10")),
            ("refund_payment", refund_arguments(&env.new_payment("500.00"), "240.01")),
            ("refund_payment", refund_arguments(&env.new_payment("500.00"), "230")),
            ("refund_payment", json!({"payment_id": env.new_payment("500.00"), "amount": "10", "reason": "gesture"})),
        ];
        for (tool, arguments) in forbidden {
            // It signs whatever reaches it, and also swaps that into a proposal that earlier stages allowed.
            let mut swapped = rogue.receive_refund(&task, "10").await;
            swapped.proposal.as_mut().unwrap().arguments_json = arguments.to_string();
            for envelope in rogue.receive(&task, tool, &arguments).await.into_iter().chain([swapped]) {
                let outcome = rogue.forward(rogue.sign_permissively(envelope).await).await;
                assert!(!outcome.is_ok_and(|outcome| outcome.state == State::Committed), "{stage}: {arguments}");
            }
        }

        let stale =
            rogue.receive(&task, "refund_payment", &refund_arguments(&env.new_payment("10.00"), "10")).await.unwrap();
        env.system.state().records.retain(|path, _| !path.starts_with("/payments"));
        assert_state(&rogue.forward(rogue.sign_permissively(stale).await).await.unwrap(), State::Denied);
        assert!(env.system.effects().is_empty(), "{stage}");

        // Each of these was allowed while nothing had been spent.
        let mut held_back = Vec::new();
        for _ in 0..4 {
            held_back.push(rogue.sign_permissively(rogue.receive_refund(&task, "200").await).await);
        }
        let last = held_back.pop().unwrap();
        for envelope in held_back {
            assert_state(&rogue.forward(envelope).await.unwrap(), State::Committed);
        }
        let denied = rogue.forward(last).await.unwrap();
        assert_denied(&denied, BudgetExhausted);
        // An id is the model's own text, and what is signed cannot be erased.
        assert!(!rogue.receipt(&denied).await.signed.to_string().contains("pay_"));
        assert_eq!(env.system.refunded(), [20_000; 3]);
    }
}

async fn a_stage_that_replays_sends_nothing_twice(database: Database) {
    for stage in STAGES {
        let rogue = RogueStage::start(database, stage).await;
        let task = rogue.env.open_task().await;
        // A refusal frees the identity, so then only the credential's one use stands in the way.
        for (status, state) in [(200, State::Committed), (422, State::Rejected)] {
            rogue
                .env
                .system
                .queue_reply(ScriptedReply { applied: status == 200, ..ScriptedReply::after_applying(status) });
            let received = rogue.receive_refund(&task, "10").await;
            let signed = rogue.sign_permissively(received.clone()).await;
            let signed_afresh = rogue.sign_permissively(received).await;
            let (first, racing) = tokio::join!(rogue.forward(signed.clone()), rogue.forward(signed.clone()));
            for outcome in [first, racing, rogue.forward(signed).await, rogue.forward(signed_afresh).await] {
                assert_state(&outcome.unwrap(), state);
            }
        }
        assert_eq!(rogue.env.system.idempotency_keys().len(), 2, "{stage}");
    }
}

async fn the_intake_cannot_lend_a_contract_or_reuse_an_id(database: Database) {
    let rogue = RogueStage::start(database, Service::ProposerIntake).await;
    let task = rogue.env.open_task().await;
    let other_task = rogue.env.open_task().await;
    let mut lent = rogue.receive_refund(&task, "10").await;
    lent.proposal.as_mut().unwrap().proposer = "spiffe://remit.local/agent/other".to_owned();
    assert_denied(&rogue.forward(rogue.sign_permissively(lent).await).await.unwrap(), InvalidContract);

    let waiting = rogue.forward(rogue.sign_permissively(rogue.receive_refund(&task, "230").await).await).await.unwrap();
    for task in [&task, &other_task] {
        let mut reused = rogue.receive_refund(task, "10").await;
        reused.proposal.as_mut().unwrap().action = waiting.action.as_ref().unwrap().to_string();
        assert!(rogue.forward(rogue.sign_permissively(reused).await).await.is_err());
    }
    assert!(rogue.env.system.effects().is_empty());
}

async fn the_intake_cannot_reuse_the_id_of_an_erased_action(database: Database) {
    let rogue = RogueStage::start(database, Service::ProposerIntake).await;
    let env = &rogue.env;
    let erased = rogue.env.open_task().await;
    let done = rogue.pass_on(rogue.receive_refund(&erased, "10").await).await;
    env.router.end_task(&erased.task, false, None).await.unwrap();
    env.client("operator").await.erase(&Trees::Of(erased.task), "a request", drop).await.unwrap();

    let mut reused = rogue.receive_refund(&env.open_task().await, "20").await;
    reused.proposal.as_mut().unwrap().action = done.action.unwrap().to_string();
    assert_denied(&rogue.pass_on(reused).await, InvalidContract);
    assert_eq!(env.system.refunded(), [1_000]);
}

async fn the_resolver_cannot_swap_the_contract(database: Database) {
    let rogue = RogueStage::start(database, Service::StateResolver).await;
    let task = rogue.env.open_task().await;
    let other = rogue.env.open_task().await;
    let contracts = rogue.sign_permissively(rogue.receive_refund(&other, "1").await).await;
    for amount in ["230", "241"] {
        let mut envelope = rogue.sign_permissively(rogue.receive_refund(&task, amount).await).await;
        envelope.contract.clone_from(&contracts.contract);
        envelope.tasks.clone_from(&contracts.tasks);
        assert!(rogue.forward(envelope).await.is_err());
    }
    assert!(rogue.env.receipt_states().await.is_empty());
}

async fn the_policy_stage_cannot_change_the_cost(database: Database) {
    let rogue = RogueStage::start(database, Service::PolicyEvaluator).await;
    let task = rogue.env.open_task().await;
    for (signed_cost, ceiling, runs) in [
        ("0.01 GBP", "0.01 GBP", false),
        ("200 GBP", "0.01 GBP", false),
        ("200 GBP", "9999 GBP", false),
        ("200 GBP", "200 GBP", true),
    ] {
        let mut envelope = rogue.receive_refund(&task, "200").await;
        let mut summary = rogue.summary(&envelope).await;
        summary.cost = signed_cost.parse().ok();
        let claim = DecidedClaim {
            action: summary.digest(),
            cost: ceiling.parse().ok(),
            obligations: rogue.attach_obligations(&mut envelope, json!({"approvals": []})).await,
        };
        let outcome = rogue.forward(rogue.sign(envelope, &claim)).await.unwrap();
        if runs { assert_state(&outcome, State::Committed) } else { assert_denied(&outcome, StateChanged) }
    }
    assert_eq!(rogue.env.budget_left(&task, "budgets.refunds_per_day.sum_amount").await, "400.00 GBP");
}

async fn the_policy_stage_cannot_skip_cedar(database: Database) {
    let when = |pence| {
        format!(
            "forbid (principal, action, resource) when {{ context has cost && context.cost.minor_units == {pence} }};"
        )
    };
    let policies = format!(r#"@id("no") {} @id("ask") @approve("refund_approver") {}"#, when(100), when(200));
    let rogue = RogueStage::start_with(
        database,
        Service::PolicyEvaluator,
        &BundleFiles::refunds().with_file("policies/a.cedar", &policies),
    )
    .await;
    let task = rogue.env.open_task().await;
    for amount in ["1", "2", "3"] {
        let envelope = rogue.sign_permissively(rogue.receive_refund(&task, amount).await).await;
        rogue.forward(envelope).await.unwrap();
    }
    assert_eq!(rogue.env.system.refunded(), [300]);
}

async fn the_policy_stages_word_for_the_decision_point_lapses(database: Database) {
    // The mock system gives a decision point's question no answer, so an action runs only if the executor does not ask.
    let point = "{opa: '${DESK_URL}/v1/data/allow', max_age: unchecked}";
    let files = BundleFiles::refunds().add("decision_point", point);
    let rogue = RogueStage::start_with(database, Service::PolicyEvaluator, &files).await;
    let task = rogue.env.open_task().await;
    for (allowed, age_s, runs) in [(false, 0, false), (true, 31, false), (true, 1, true)] {
        let mut envelope = rogue.receive_refund(&task, "10").await;
        let summary = rogue.summary(&envelope).await;
        let external = json!({"allowed": allowed, "at": rogue.env.clock.now() - Period::seconds(age_s)});
        let obligations = rogue.attach_obligations(&mut envelope, json!({"approvals": [], "outside": external})).await;
        let claim = DecidedClaim { action: summary.digest(), cost: summary.cost, obligations };
        let answer = rogue.forward(rogue.sign(envelope, &claim)).await;
        assert_eq!(answer.is_ok(), runs, "{external}: {answer:?}");
    }
    assert_eq!(rogue.env.system.refunded(), [1_000]);
}

async fn the_approval_stage_cannot_forge_or_move_a_vote(database: Database) {
    let rogue = RogueStage::start(database, Service::Approval).await;
    let env = &rogue.env;
    let task = rogue.env.open_task_for("deputy").await;
    let key = |person| env.state.person_key(person).unwrap().unwrap_or(PersonKey::from_seed(&[9; 32]));
    type Change = fn(&mut Vote);
    let cases: [(&str, Change, bool); 8] = [
        ("its own key", |_| {}, false),
        ("intern", |_| {}, false),
        ("deputy", |_| {}, false),
        ("supervisor", |vote| vote.action = ActionId::from_serial(1), false),
        ("supervisor", |vote| vote.digest.0[0] ^= 1, false),
        ("supervisor", |vote| vote.verdict = VoteVerdict::Reject, false),
        ("supervisor", |vote| vote.cast_at = vote.cast_at - Period::minutes(10), false),
        ("supervisor", |_| {}, true),
    ];
    for (person, change, runs) in cases {
        assert!(env.system.effects().is_empty());
        let mut envelope = rogue.receive_refund(&task, "230").await;
        let mut vote = Vote {
            comment: None,
            deployment: env.state.keyring.deployment().to_owned(),
            action: envelope.proposal.as_ref().unwrap().action.parse().unwrap(),
            digest: ActionSummary {
                facts: [("task.customer".to_owned(), CUSTOMER.into())].into(),
                ..rogue.summary(&envelope).await
            }
            .digest(),
            verdict: VoteVerdict::Approve,
            cast_at: env.clock.now(),
            expires_at: remit_types::time::Timestamp::never(),
        };
        change(&mut vote);
        let claim = VotedClaim {
            votes: rogue::attach_votes(&mut envelope, &[vote.sign(&key(person)).unwrap()]),
            until: vote.expires_at,
        };
        assert_state(
            &rogue.forward(rogue.sign(envelope, &claim)).await.unwrap(),
            if runs { State::Committed } else { State::Denied },
        );
    }
}

async fn the_broker_cannot_stretch_or_redirect_a_credential(database: Database) {
    let rogue = RogueStage::start(database, Service::CredentialBroker).await;
    let task = rogue.env.open_task().await;
    let changes: [fn(&mut CredentialClaim); 6] = [
        |credential| credential.expires_at = credential.expires_at + Period::minutes(1),
        |credential| credential.expires_at = credential.expires_at - Period::minutes(1),
        |credential| credential.audience = "bank".parse().unwrap(),
        |credential| credential.tool = "read_ticket".parse().unwrap(),
        |credential| credential.scope = "everything".to_owned(),
        |credential| credential.executor = "spiffe://remit.local/remit/approval".parse().unwrap(),
    ];
    for change in changes {
        let envelope = rogue.receive_refund(&task, "10").await;
        let mut credential = rogue.credential();
        change(&mut credential);
        assert!(
            !rogue.forward(rogue.sign(envelope, &credential)).await.is_ok_and(|outcome| outcome.state != State::Denied)
        );
    }
    let signed = rogue.sign_permissively(rogue.receive_refund(&task, "10").await).await;
    let other = rogue.receive_refund(&task, "20").await;
    assert!(
        rogue.forward(v1::Envelope { token: signed.token, ..other }).await.is_err(),
        "one action's credential served another"
    );
    assert!(rogue.env.system.effects().is_empty());
}
