//! The calendar, delegation, shipping and booking examples.

use remit_evidence::vote::VoteVerdict::Approve;
use remit_types::outcome::ReasonCode::{
    BudgetExhausted, DuplicateAction, InvalidContract, RuleFailed, TaskEnded, ToolNotGranted,
};
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::json;

use super::{TaskAgent, effects};
use crate::support::database::execute_sql;
use crate::support::test_env::new_task;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    calendar_drafts_and_invites_nobody_unapproved,
    delegation_hands_over_two_reads,
    shipping_ships_once_through_a_timeout,
    booking_cancels_under_separate_authority_and_opens_redress,
);

async fn calendar_drafts_and_invites_nobody_unapproved(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::example("calendar")).await;
    env.system.put("/cases/C-1", json!({"subject": "Review", "team": ["legal@firm.example"]}));
    let planner = TaskAgent::open(&env, "draft_meeting", "agent/planner", "organiser", &[("case_id", "C-1")]).await;
    let draft = |with: &str| json!({"title": "Review", "starts": "2099-03-09T15:00:00+01:00", "participants": [with]});
    assert_state(&planner.propose("save_draft", draft("spy@other.example")).await, State::PendingApproval);
    assert_state(&planner.propose("save_draft", draft("legal@firm.example")).await, State::Committed);
    assert_state(&planner.propose("propose_draft", json!({"draft_id": "fx_1"})).await, State::Committed);
    assert_denied(&planner.propose("send_invitations", json!({"draft_id": "fx_1"})).await, ToolNotGranted);

    env.system.put("/drafts/fx_1", draft("legal@firm.example"));
    let sender = TaskAgent::open(&env, "send_invitations", "agent/sender", "organiser", &[("draft_id", "fx_1")]).await;
    let waiting = sender.propose("send_invitations", json!({"draft_id": "fx_1"})).await;
    assert_eq!(effects(&env).len(), 2);
    env.vote("organiser", &waiting, Approve).await.unwrap();
    assert_state(&sender.final_outcome(&waiting).await, State::Committed);
    let expected = [
        r#"/calendars/organiser/drafts {"title":"Review","starts":"2099-03-09T14:00:00Z","participants":["legal@firm.example"]}"#,
        "/drafts/fx_1/proposal null",
        r#"/drafts/fx_1/invitations {"participants":["legal@firm.example"]}"#,
    ];
    assert_eq!(effects(&env), expected);
}

async fn delegation_hands_over_two_reads(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::example("delegation")).await;
    env.system.put("/cases/C-1", json!({"records": ["r-1", "r-2"]}));
    for id in ["r-1", "r-99"] {
        env.system.put(&format!("/records/{id}"), json!({"kind": "photo", "claimant": "A. Person"}));
    }
    let planner = TaskAgent::open(&env, "work_case", "agent/planner", "handler", &[("case_id", "C-1")]).await;
    let delegate = async |by: &TaskAgent, profile, inputs: &[_]| {
        by.client.delegate_task(&by.task.contract, new_task(profile, "agent/specialist", inputs)).await
    };
    assert!(delegate(&planner, "work_case", &[("case_id", "C-1")]).await.is_err());
    let task = delegate(&planner, "inspect", &[("record_ids", r#"["r-1", "r-99"]"#)]).await.unwrap();
    let specialist = TaskAgent { task, client: env.client("agent/specialist").await };

    assert_eq!(
        specialist.propose("read_record", json!({"record_id": "r-1"})).await.result.unwrap().to_string(),
        r#"{"kind":"photo"}"#
    );
    assert_denied(&specialist.propose("read_record", json!({"record_id": "r-99"})).await, RuleFailed);
    assert_denied(&specialist.propose("close_record", json!({"record_id": "r-1"})).await, ToolNotGranted);
    assert_denied(
        &specialist.client.propose(&planner.task.contract, "read_record", "{}", "").await.unwrap(),
        InvalidContract,
    );
    assert!(delegate(&specialist, "inspect", &[("record_ids", "[]")]).await.is_err());
    assert_state(&specialist.propose("read_record", json!({"record_id": "r-1"})).await, State::Committed);
    assert_denied(&specialist.propose("read_record", json!({"record_id": "r-1"})).await, BudgetExhausted);
    assert_eq!(env.budget_left(&planner.task, "read_record.budget.calls").await, "8");

    // A child that the ledger has lost does not live on in the services' memory.
    let task = delegate(&planner, "inspect", &[("record_ids", r#"["r-1"]"#)]).await.unwrap();
    let lost = TaskAgent { task, client: env.client("agent/specialist").await };
    assert_denied(&lost.propose("read_record", json!({"record_id": "r-99"})).await, RuleFailed);
    execute_sql(&env.ledger_url, &format!("DELETE FROM tasks WHERE id = '{}'", lost.task.task)).await;
    assert_denied(&lost.propose("read_record", json!({"record_id": "r-1"})).await, InvalidContract);

    env.router.end_task(&planner.task.task, true, None).await.unwrap();
    assert_denied(&specialist.propose("read_record", json!({"record_id": "r-1"})).await, TaskEnded);
    assert_eq!(env.system.requests_for(""), ["GET /cases/C-1", "GET /records/r-1", "GET /records/r-1"]);
}

async fn shipping_ships_once_through_a_timeout(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::example("shipping")).await;
    for id in ["SO-17", "so17"] {
        env.system.put(&format!("/orders/{id}"), json!({"id": 17, "status": "paid"}));
    }
    let open = async || TaskAgent::open(&env, "fulfil", "agent/fulfilment", "shop", &[("order_id", "SO-17")]).await;
    let agent = open().await;
    let ship = |order: &str| json!({"order_id": order, "speed": "standard"});
    env.system.state().outage = Some("/by-key");
    env.system.hold_write_replies();
    let lost = agent.propose("create_shipment", ship("SO-17")).await;
    assert_state(&lost, State::Unknown);
    assert_eq!(agent.propose("create_shipment", ship("SO-17")).await.action, lost.action);
    assert_denied(&agent.propose("create_shipment", ship("so17")).await, DuplicateAction);
    assert_denied(&open().await.propose("create_shipment", ship("SO-17")).await, DuplicateAction);

    env.system.state().outage = None;
    assert_eq!(agent.final_outcome(&lost).await.result.unwrap().to_string(), r#"{"id":"fx_1"}"#);
    let keys = env.system.idempotency_keys();
    assert_eq!(effects(&env), [format!(r#"/shipments {{"order":17,"speed":"standard","reference":"{}"}}"#, keys[0])]);

    // A request that never arrived keeps its reservation too, until the warehouse has had time to show it.
    env.system.put("/orders/SO-18", json!({"id": 18, "status": "paid"}));
    env.system.release_write_replies();
    env.system.queue_reply(ScriptedReply::without_applying(504));
    let agent = TaskAgent::open(&env, "fulfil", "agent/fulfilment", "shop", &[("order_id", "SO-18")]).await;
    let lost = agent.propose("create_shipment", ship("SO-18")).await;
    assert!(agent.propose("create_shipment", ship("SO-18")).await.replayed);
    env.clock.advance(Period::minutes(2));
    assert_state(&agent.final_outcome(&lost).await, State::FailedBeforeEffect);
    assert_state(&agent.propose("create_shipment", ship("SO-18")).await, State::Committed);
    assert_eq!(effects(&env).len(), 2);
    assert_eq!(env.system.idempotency_keys()[1], env.system.idempotency_keys()[2]);
}

async fn booking_cancels_under_separate_authority_and_opens_redress(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::example("booking")).await;
    env.system.put("/enquiries/E-1", json!({"guest": "g-1", "night": "2099-02-14"}));
    let open = async || TaskAgent::open(&env, "book", "agent/booking", "desk", &[("enquiry_id", "E-1")]).await;
    let booker = open().await;
    let room = |id| json!({"room_id": id, "night": "2099-02-14"});
    let cancel = json!({"booking_id": "fx_1"});
    let mistake = booker.propose("book_room", room(12)).await.action.unwrap();
    assert_denied(&booker.propose("cancel_booking", cancel.clone()).await, ToolNotGranted);

    let recovery =
        TaskAgent::open(&env, "put_right", "agent/recovery", "desk", &[("mistake_id", mistake.as_str())]).await;
    let waiting = recovery.propose("cancel_booking", cancel).await;
    env.vote("duty_manager", &waiting, Approve).await.unwrap();
    assert_state(&recovery.final_outcome(&waiting).await, State::Committed);
    assert_denied(&open().await.propose("book_room", room(14)).await, BudgetExhausted);
    assert_eq!(effects(&env), [r#"/bookings {"guest":"g-1","room":"12","night":"2099-02-14"}"#, "/bookings/fx_1 null"]);

    let compliance = env.client("compliance").await;
    let redress = compliance.reviews().await.unwrap().remove(0);
    assert!(redress.summary.contains("takes a room, emails the guest"), "{redress:?}");
    compliance.close_review(&redress.review, "sent a voucher").await.unwrap();
    assert!(compliance.reviews().await.unwrap().is_empty());
    assert_eq!(env.receipt_events().await.pop().unwrap(), "review_closed by compliance: sent a voucher");
}
