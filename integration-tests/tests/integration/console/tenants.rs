//! Another tenant is filled with marked work. No RPC, command or page shows a trace of it to somebody limited to
//! theirs.

use std::collections::BTreeSet;
use std::fmt::Debug;

use futures_util::TryStreamExt;
use remit_client::Search;
use remit_client::{ActionQuery, BudgetHolder, Client, Trees, WaitingAction};
use remit_evidence::audit::Audit;
use remit_evidence::vote::VoteVerdict;
use remit_identity::access::{CALLER_TABLE, accepts_people};
use remit_types::names::{ActionId, TaskId, Tenant};
use remit_types::outcome::State;
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Period;
use serde_json::json;

use super::pages::ConsoleClient;
use super::{ACCOUNT, action_id, bundle};
use crate::support::command::{remit, run};
use crate::support::paths::fixture_path;
use crate::support::test_env::new_task;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_state};

on_both_ledgers!(nothing_of_another_tenant_shows_in_any_rpc_command_or_page, pages_count_only_ones_own_tenant);

/// In the name of the other tenant, and of its profiles, tool, agent, people, records and reasons.
const MARK: &str = "zebra";
const LIMITED: [&str; 3] = ["north_auditor", "north_operator", "north_approver"];
/// More than a page of the waiting list.
const MANY: usize = 17;

/// Work to ask about, which the one who asks may not see.
struct ForeignWork {
    task: TaskId,
    waiting: ActionId,
    unknown: ActionId,
}

fn two_tenants() -> BundleFiles {
    let profile = std::fs::read_to_string(fixture_path("payables/profiles/pay_invoice.yaml")).unwrap();
    let route = "{router: accounts, profiles: [zebra_pay], workloads: [agent/zebra], tenants: [zebra]}";
    let tool =
        "zebra_read: {version: 1, owner: o, description: d, duty: read, risk: low, call: {system: bank, get: /z}}";
    let glass = "{profile: zebra_glass, lifetime_s: 600, emergency: {by: zebra_role}, tools: {zebra_read: {budget: {calls: 1}}}}";
    bundle()
        .append("routes", route)
        .add("people.north_auditor", "{roles: [auditor], tenants: [north]}")
        .add("people.north_operator", "{roles: [operator], tenants: [north]}")
        .add("people.north_approver", "{roles: [treasurer], tenants: [north]}")
        .add("people.zebra_chief", "{roles: [operator, zebra_role], tenants: [zebra]}")
        .with_file("profiles/zebra_pay.yaml", &profile)
        .set("profiles.zebra_pay.profile", "zebra_pay")
        .with_file("profiles/zebra_glass.yaml", glass)
        .with_file("tools/zebra.yaml", tool)
}

fn tenant(name: &str) -> Tenant {
    name.parse().unwrap()
}

fn switch(parts: serde_json::Value) -> StopSwitch {
    serde_json::from_value(parts).unwrap()
}

/// Waiting, unknown and denied actions, a quarantine, a review and switches. Gives every id that it made, too.
async fn fill_the_other_tenant(env: &TestEnv) -> (ForeignWork, Vec<String>) {
    let agent = env.client("agent/zebra").await;
    let mut ids = Vec::new();
    let mut pay = async |number: usize, amounts: &[&str]| {
        let invoice = format!("zebra-{number}");
        env.system.put(&format!("/invoices/{invoice}"), json!({"supplier": MARK, "account": ACCOUNT, "due": "9000"}));
        let wanted = new_task("zebra_pay", "agent/zebra", &[("invoice_id", &invoice)]);
        let task = env.router.open_task(wanted, &MARK.parse().unwrap(), &tenant(MARK)).await.unwrap();
        let mut outcomes = Vec::new();
        for amount in amounts {
            let arguments = json!({"invoice_id": invoice, "account": ACCOUNT, "amount": amount, "reference": MARK});
            outcomes.push(agent.propose(&task.contract, "pay_supplier", &arguments.to_string(), MARK).await.unwrap());
        }
        ids.push(task.task.to_string());
        ids.extend(outcomes.iter().map(|outcome| action_id(outcome).to_string()));
        (task.task, outcomes.remove(0))
    };
    let (task, waiting) = pay(0, &["6000"]).await;
    assert_state(&waiting, State::PendingApproval);
    for number in 1..2 * MANY {
        pay(number, &["6000"]).await;
    }
    pay(100, &["20000", "20001", "20002"]).await;
    env.system.queue_reply(ScriptedReply::after_applying(500));
    let (_, unknown) = pay(101, &["40"]).await;
    assert_state(&unknown, State::Unknown);

    let chief = env.client("zebra_chief").await;
    let glass = chief.break_glass(&"zebra_glass".parse().unwrap(), &tenant(MARK), Vec::new(), MARK).await.unwrap();
    ids.push(glass.task.to_string());
    chief.set_stop(switch(json!({"tenant": MARK, "tool": "add_note"})), true, MARK).await.unwrap();
    let everywhere = env.client("compliance").await;
    for parts in [
        json!({"profile": "zebra_pay", "tool": "add_note"}),
        json!({"workload": "agent/zebra", "tool": "add_note"}),
        json!({"profile": "zebra_glass"}),
        json!({"tool": "zebra_read"}),
    ] {
        everywhere.set_stop(switch(parts), true, MARK).await.unwrap();
    }
    (ForeignWork { task, waiting: action_id(&waiting).clone(), unknown: action_id(&unknown).clone() }, ids)
}

impl ForeignWork {
    fn made_up() -> Self {
        Self { task: TaskId::from_serial(1), waiting: ActionId::from_serial(2), unknown: ActionId::from_serial(3) }
    }

    /// Replaces its ids in `answer`, since an answer may repeat the id that was asked for.
    fn redact_ids(&self, answer: &str) -> String {
        let ids = [self.task.as_str(), self.waiting.as_str(), self.unknown.as_str()];
        ids.into_iter().fold(answer.to_owned(), |answer, id| answer.replace(id, "ID"))
    }
}

async fn export(client: &Client, size: Option<i64>) -> Result<Vec<String>, remit_client::ClientError> {
    client.export_receipts(None, size).await?.try_collect().await
}

fn search(words: &[&str], before: Option<i64>) -> Search {
    Search { words: words.iter().map(ToString::to_string).collect(), profile: None, before, most: 2 }
}

/// The answer of each RPC that takes people. None of these calls changes anything.
async fn ask_every_rpc(client: &Client, own: &WaitingAction, foreign: &ForeignWork) -> Vec<(&'static str, String)> {
    let ForeignWork { task, waiting, unknown } = foreign;
    let mut answers = Vec::new();
    let mut note = |method, answer: &dyn Debug| answers.push((method, foreign.redact_ids(&format!("{answer:?}"))));
    note("DescribeCaller", &client.caller().await);
    note("ListWaiting", &client.waiting_page(None).await);
    note("GetWaiting", &client.waiting_action(waiting).await);
    let mut vote = client.draft_vote(own, VoteVerdict::Reject).unwrap();
    vote.action = waiting.clone();
    note("CastVote", &client.cast(&vote).await);
    note("BreakGlass", &client.break_glass(&"pay_invoice".parse().unwrap(), &tenant("north"), Vec::new(), "why").await);
    note("GetTask", &client.task(task).await);
    note("ListTasks", &client.tasks(false, None).await);
    note("ListTasks", &client.tasks(true, None).await);
    note("EndTask", &client.end_task(task, true, Some("why".to_owned())).await);
    for size in [None, Some(30), Some(1_000_000)] {
        note("ExportReceipts", &export(client, size).await);
        note("ProveAction", &client.prove(&own.action, size).await);
        note("SearchReceipts", &client.search_receipts(search(&[], size)).await);
    }
    note("ProveAction", &client.prove(unknown, None).await);
    note("GetCheckpoint", &client.checkpoint().await);
    note("ExplainAction", &client.receipts_of(unknown).await);
    for word in [MARK, task.as_str(), unknown.as_str()] {
        note("SearchReceipts", &client.search_receipts(search(&[word], None)).await);
    }
    note("ErasePayloads", &client.erase(&Trees::Of(task.clone()), "why", drop).await);
    note("ErasePayloads", &client.erase(&Trees::OlderThan(Period::default(), None), "why", drop).await);
    note("RecordArchive", &client.record_archive("", "why").await);
    let states = vec![State::PendingApproval, State::Unknown, State::Denied];
    note("ListActions", &client.actions(&ActionQuery { states, ..ActionQuery::default() }, 100).await);
    note("ListActions", &client.action(unknown).await);
    note("ResolveAction", &client.resolve(unknown, State::Committed, "why", None).await);
    note("ReleaseTask", &client.release_task(task, "why").await);
    let share =
        BudgetHolder::Share { budget: "payments_per_day".parse().unwrap(), tenant: tenant("north"), per: vec![] };
    note("GetBudgets", &client.budgets(&share).await);
    let holder = BudgetHolder::Task(task.clone());
    note("GetBudgets", &client.budgets(&holder).await);
    note("ReplenishBudget", &client.replenish(&holder, "budget.denials", "1", "why").await);
    note("SetStop", &client.set_stop(switch(json!({"tool": "add_note"})), false, "why").await);
    note("ListStops", &client.stops().await);
    note("ListReviews", &client.reviews().await);
    note("CloseReview", &client.close_review(&format!("break_glass:{task}"), "why").await);
    note("GetHold", &client.hold().await);
    note("AcceptRestore", &client.accept_restore("why").await);
    answers
}

async fn run_every_command(env: &TestEnv, name: &str, foreign: &ForeignWork) -> String {
    let ForeignWork { task, waiting, unknown } = foreign;
    let commands = format!(
        "approvals list, task list, action list, action list denied, action show {unknown}, \
         explain {unknown}, explain {waiting}, task show {task}, budget show {task}, stop list, reviews list, restore show, \
         receipts checkpoint, receipts export, receipts prove {unknown}"
    );
    let mut printed = String::new();
    for command in commands.split(", ") {
        let args = Vec::from_iter(command.split(' ').chain(["--state", "state", "--as", name]));
        let output = run(remit(env.folder.path(), &args)).await;
        assert_ne!(output.code, 2, "`{command}` is no command: {output:?}");
        printed += &(output.stdout + &output.stderr);
    }
    foreign.redact_ids(&printed)
}

async fn open_every_page(env: &TestEnv, name: &str, foreign: &ForeignWork) -> String {
    let ForeignWork { task, waiting, unknown } = foreign;
    let paths = format!(
        "/ /queues /tasks /tasks/{task} /actions/{waiting} /actions/{unknown} /receipts /receipts?words=pay_supplier \
         /receipts?words={task} /profiles /profiles/pay_invoice /profiles/zebra_pay /you"
    );
    let visitor = ConsoleClient::logged_in_as(env, name).await;
    let mut shown = String::new();
    for path in paths.split(' ') {
        shown += &visitor.get(path).await.html;
    }
    foreign.redact_ids(&shown)
}

async fn nothing_of_another_tenant_shows_in_any_rpc_command_or_page(database: Database) {
    let env = TestEnv::start(database, &two_tenants()).await;
    let everywhere = env.client("compliance").await;
    let own = env.invoice_of("INV-N", "Fjord AS", "queue", "north").await.pay("6000").await;
    let own = everywhere.waiting_action(action_id(&own)).await.unwrap();
    env.invoice_of("INV-M", "Fjord AS", "queue", "north").await.pay("20000").await;
    let mut before = Vec::new();
    for name in LIMITED {
        before.push(ask_every_rpc(&env.client(name).await, &own, &ForeignWork::made_up()).await);
    }
    let asked = BTreeSet::from_iter(before[0].iter().map(|(method, _)| *method));
    let for_people = CALLER_TABLE.iter().filter(|(path, _)| accepts_people(path));
    assert_eq!(asked, for_people.map(|(path, _)| path.rsplit('/').next().unwrap()).collect());

    // Not a byte of any answer changes, and an id of the other tenant is answered as one that was made up.
    let (foreign, foreign_ids) = fill_the_other_tenant(&env).await;
    for (name, before) in LIMITED.into_iter().zip(before) {
        let after = ask_every_rpc(&env.client(name).await, &own, &foreign).await;
        for (after, before) in after.iter().zip(&before) {
            assert_eq!(after, before, "{name}");
        }
    }

    // This one stops their work too, so they are told of it, though not why.
    everywhere.set_stop(switch(json!({"tool": "add_note"})), true, "zebra is under attack").await.unwrap();
    env.invoice_of("INV-O", "Fjord AS", "queue", "north").await.pay("6000").await;
    for name in LIMITED {
        let answers = ask_every_rpc(&env.client(name).await, &own, &foreign).await;
        let printed = run_every_command(&env, name, &foreign).await;
        let shown = open_every_page(&env, name, &foreign).await;
        for seen in [format!("{answers:?}"), printed, shown] {
            assert!(seen.contains(own.action.as_str()), "{name} does not see their own tenant in {seen}");
            assert_eq!(
                seen.contains("tool add_note") || seen.contains(r#"Some(\"add_note\")"#),
                name != "north_approver"
            );
            for trace in foreign_ids.iter().map(String::as_str).chain([MARK, "The log holds"]) {
                assert!(!seen.contains(trace), "{name} sees `{trace}` in {seen}");
            }
        }
    }
    let printed = run_every_command(&env, "compliance", &foreign).await;
    let shown = open_every_page(&env, "compliance", &foreign).await;
    for seen in [&printed, &shown] {
        assert!(seen.contains("zebra is under attack"), "{seen}");
        assert!(foreign_ids.iter().any(|id| seen.contains(id)), "{seen}");
    }
    assert!(shown.contains("The log holds"));

    // Nor does a switch of their own tell a name that the other tenant uses from one that nobody does.
    let operator = env.client("north_operator").await;
    for name in ["zebra_pay", "nobodys"] {
        let unlisted = operator.set_stop(switch(json!({"tenant": "north", "profile": name})), true, "why").await;
        assert_eq!(unlisted.unwrap(), [format!("profile {name} in the tenant north")]);
    }
}

async fn pages_count_only_ones_own_tenant(database: Database) {
    let env = TestEnv::start(database, &two_tenants()).await;
    let auditor = env.client("north_auditor").await;
    let verify = |lines: &[String], kept: &str| {
        let keyring = &env.state.keyring;
        let mut audit = Audit::of_excerpt(keyring).against(keyring.read_checkpoints(kept).unwrap());
        for line in lines {
            audit.check_line(line).unwrap();
        }
        audit.finish().unwrap()
    };
    assert_eq!(verify(&export(&auditor, None).await.unwrap(), &auditor.checkpoint().await.unwrap()).receipts, 0);
    let mut own = Vec::new();
    for number in 0..MANY {
        let outcome = env.invoice_of(&format!("N-{number}"), "Fjord AS", "queue", "north").await.pay("6000").await;
        own.push(action_id(&outcome).clone());
        env.invoice(&format!("D-{number}")).await.pay("6000").await;
    }
    own.sort();

    let (first_page, token) = auditor.waiting_page(None).await.unwrap();
    assert_eq!(token, first_page.last().map(|last| last.action.to_string()));
    let waiting = auditor.waiting_actions().await.unwrap();
    assert_eq!(Vec::from_iter(waiting.into_iter().map(|waiting| waiting.action)), own);

    // Each task has two receipts, and a page holds two.
    let mut before = None;
    for earlier in (0..MANY).rev() {
        let remit_client::Found { receipts, next, .. } = auditor.search_receipts(search(&[], before)).await.unwrap();
        assert_eq!(receipts.len(), 2);
        assert!(receipts.iter().all(|receipt| receipt.tenant == Some(tenant("north"))));
        assert_eq!(next, (earlier > 0).then_some(2 * i64::try_from(earlier).unwrap()));
        before = next;
    }

    let lines = export(&auditor, None).await.unwrap();
    let report = verify(&lines, &auditor.checkpoint().await.unwrap());
    let last: serde_json::Value = serde_json::from_str(&lines[lines.len() - 2]).unwrap();
    assert_eq!(last["inclusion"]["leaf"], report.checkpoint.size - 1);
    assert_eq!(usize::try_from(report.receipts), Ok(2 * MANY));

    // A checkpoint of the whole log, which somebody has given them, still holds their excerpt.
    env.invoice("D-last").await;
    let whole = env.client("compliance").await.checkpoint().await.unwrap();
    std::fs::write(env.folder.path().join("kept.jsonl"), format!("{whole}\n")).unwrap();
    for command in ["receipts export".to_owned(), format!("receipts prove {}", own[0])] {
        let words = format!("{command} --checkpoint kept.jsonl --state state --as north_auditor");
        let output = run(remit(env.folder.path(), &Vec::from_iter(words.split(' ')))).await.exits(0);
        let lines = Vec::from_iter(output.stdout.lines().map(str::to_owned));
        assert!(verify(&lines, &whole).checkpoint.size > report.checkpoint.size);
    }
    let forged = whole.replace(r#""size":"#, r#""size":1"#);
    let refused = auditor.prove_at(&own[0], None, Some(forged)).await.unwrap_err();
    assert!(refused.to_string().contains("no checkpoint of this deployment"), "{refused}");
    let refused = env.client("north_operator").await.checkpoint().await.unwrap_err();
    assert!(refused.to_string().contains("do not hold in every tenant"), "{refused}");
}
