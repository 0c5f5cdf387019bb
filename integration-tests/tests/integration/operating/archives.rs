//! Archiving, through the command line.

use std::collections::BTreeMap;
use std::fs;

use remit_client::{Search, Trees};
use remit_evidence::service::Service;
use remit_types::clock::Clock;
use remit_types::names::ActionId;
use remit_types::outcome::ReasonCode::DuplicateAction;
use remit_types::outcome::State;
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Period;
use serde_json::json;

use crate::support::command::{CommandOutput, remit, run};
use crate::support::database::{execute_sql, url_for_role};
use crate::support::dev_project::{DevProject, DevTask};
use crate::support::tables::{count_rows, erasable_rows};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    archives_and_an_export_verify_as_one_log,
    an_action_is_proved_from_its_archive_or_from_the_ledger,
    a_task_stays_until_it_is_finished_and_archived_whole,
    what_is_archived_puts_no_ledger_on_hold,
    nothing_is_deleted_for_a_file_that_lacks_something,
    an_archive_of_many_pages_that_is_interrupted_can_be_finished,
);

fn files() -> BundleFiles {
    BundleFiles::refunds()
        .set("profiles.refund.lifetime_s", "86400")
        .add("people.local", "{roles: [operator, auditor], tenants: [default]}")
}

/// Starts with a clock that stands 100 hours ago. The command goes by the real time.
async fn env_in_the_past(database: Database) -> TestEnv {
    let mut builder = TestEnvBuilder::new(database).await;
    builder.clock = Clock::stopped_at(Clock::system().now() - Period::minutes(100 * 60));
    builder.start(&files()).await
}

async fn command_as(env: &TestEnv, person: &str, words: &str) -> CommandOutput {
    let args = Vec::from_iter(words.split(' ').chain(["--state", "state", "--as", person]));
    let mut command = remit(env.folder.path(), &args);
    command.env("REMIT_DATABASE", &env.ledger_url);
    run(command).await
}

async fn command(env: &TestEnv, words: &str) -> CommandOutput {
    command_as(env, "compliance", words).await
}

async fn archive(env: &TestEnv, age: &str, file: &str) -> CommandOutput {
    command(env, &format!("receipts archive --older-than {age} --to {file} --reason retention --yes")).await
}

async fn save_output(env: &TestEnv, file: &str, words: &str) -> CommandOutput {
    let output = command(env, words).await.exits(0);
    write(env, file, &output.stdout);
    output
}

fn read(env: &TestEnv, file: &str) -> String {
    fs::read_to_string(env.folder.path().join(file)).unwrap()
}

fn write(env: &TestEnv, file: &str, text: &str) {
    fs::write(env.folder.path().join(file), text).unwrap();
}

/// It leaves three receipts.
async fn completed_refund(env: &TestEnv) -> ActionId {
    let task = env.open_task().await;
    let action = env.refund(&task, "10").await.action.unwrap();
    env.router.end_task(&task.task, false, None).await.unwrap();
    env.export().await;
    action
}

/// Where each action's receipts are. Those named `whole` have their task's other receipts with them.
struct ArchivedActions {
    in_first: ActionId,
    whole_in_first: ActionId,
    in_second: ActionId,
    in_rest: ActionId,
    whole_in_rest: ActionId,
}

/// The archives `first` and `second` have 5 and 4 receipts, and `rest` is an export of the other 6. One task has an
/// action in each of the three. The checkpoint `early` is within the first, and `late` after both.
async fn twice_archived(env: &TestEnv) -> ArchivedActions {
    let long = env.open_task().await;
    let in_first = env.refund(&long, "10").await.action.unwrap();
    save_output(env, "early", "receipts checkpoint").await;
    let whole_in_first = completed_refund(env).await;
    env.clock.advance(Period::minutes(10 * 60));
    let in_second = env.refund(&long, "10").await.action.unwrap();
    completed_refund(env).await;
    env.clock.advance(Period::minutes(10 * 60));
    let in_rest = env.refund(&long, "10").await.action.unwrap();

    archive(env, "95h", "first").await.exits(0).says("archived 5 receipts").says("deleted 3 receipts").says("left 2");
    archive(env, "85h", "second").await.exits(0).says("archived 4 receipts").says("deleted 3 receipts");
    env.clock.advance(Period::minutes(10 * 60));
    let whole_in_rest = completed_refund(env).await;
    save_output(env, "late", "receipts checkpoint").await;
    save_output(env, "rest", "receipts export").await.says("have been archived");
    ArchivedActions { in_first, whole_in_first, in_second, in_rest, whole_in_rest }
}

async fn archives_and_an_export_verify_as_one_log(database: Database) {
    let env = env_in_the_past(database).await;
    twice_archived(&env).await;
    let second = read(&env, "second");
    let lines = Vec::from_iter(second.lines());
    write(&env, "changed", &second.replace("10.00 GBP", "11.00 GBP"));
    write(&env, "thinned", &[&lines[..1], &lines[2..]].concat().join("\n"));
    write(&env, "cut", &lines[..lines.len() - 1].join("\n"));
    write(&env, "headless", &lines[1..].join("\n"));
    write(&env, "resized", &second.replacen(r#""size":5"#, r#""size":6"#, 1));
    write(&env, "joined", &["first", "second", "rest"].map(|file| read(&env, file)).concat());
    write(&env, "empty", "");

    for (words, code, says) in [
        ("first second rest --checkpoint early --checkpoint late", 0, "2 checkpoints kept elsewhere"),
        ("joined", 0, "verified 15 receipts"),
        ("first --checkpoint early", 0, "verified 5 receipts"),
        ("first second --checkpoint late", 1, "a checkpoint covers 15"),
        ("rest", 1, "first 9 receipts are not here"),
        ("second rest", 1, "first 5 receipts are not here"),
        ("first rest", 1, "an archive is missing"),
        ("first second second rest", 1, "repeated"),
        ("second first rest --partial", 1, "oldest first"),
        ("first changed rest", 1, "changed:2 does not verify"),
        ("first thinned rest", 1, "covers 9 receipts, and 8"),
        ("first cut rest", 1, "cut short"),
        ("first second empty", 1, "empty does not verify"),
        ("headless", 1, "does not follow"),
        ("resized --partial", 1, "covers 9 receipts, and 10"),
        ("rest --partial --checkpoint late", 0, "not checked: the 9 receipts before them"),
        ("second --partial --checkpoint early", 0, "all that were kept are older"),
        ("rest --excerpt", 1, "no inclusion proof"),
    ] {
        command(&env, &format!("receipts verify {words}")).await.exits(code).says(says);
    }

    assert!(read(&env, "first").contains("charged_twice"), "the archive has no payloads");
    let rest = read(&env, "rest");
    assert_eq!(rest.matches(r#""kind":"archived","by":"compliance""#).count(), 2, "{rest}");
    assert!(rest.contains(r#""reason":"retention","detail":"the first 9 receipts"#), "{rest}");
    // The log of 9 receipts has two peaks, and the node over the first 16 is not there yet.
    assert_eq!(count_rows(&env.ledger_url, "log_nodes WHERE node < 18").await, 2);
    command(&env, "receipts export --checkpoint early").await.exits(1).says("that checkpoint is older");
}

async fn an_action_is_proved_from_its_archive_or_from_the_ledger(database: Database) {
    let env = env_in_the_past(database).await;
    let ArchivedActions { in_first, whole_in_first, in_second, in_rest, whole_in_rest } = twice_archived(&env).await;
    let proves = async |words: String, against: &str| {
        let output = save_output(&env, "proof", &format!("receipts prove {words}")).await;
        command(&env, &format!("receipts verify proof --excerpt{against}")).await.exits(0).says("1 receipt ");
        output
    };
    proves(format!("{in_first} --archive first"), "").await.says("charged_twice");
    proves(format!("{in_first} --archive first --checkpoint early"), " --checkpoint early").await;
    proves(format!("{in_second} --archive second"), "").await;
    let later_files = "--archive second --archive rest --checkpoint late";
    proves(format!("{in_second} {later_files}"), " --checkpoint late").await;
    proves(format!("{whole_in_first} --archive first {later_files}"), " --checkpoint late").await;
    proves(format!("{in_rest} --checkpoint late"), " --checkpoint late").await.says("earlier steps may be");
    assert_eq!(proves(format!("{whole_in_rest} --checkpoint late"), " --checkpoint late").await.stderr, "");

    write(&env, "changed", &read(&env, "second").replace("completed", "revoked"));
    for (words, says) in [
        (format!("receipts prove {in_first}"), "--archive FILE"),
        (format!("receipts prove {whole_in_first}"), "have been archived"),
        (format!("explain {whole_in_first}"), "have been archived"),
        (format!("receipts prove {in_first} --archive second"), "grep -l"),
        (format!("receipts prove {in_first} --archive first --checkpoint late"), "Name the later archives"),
        (format!("receipts prove {in_first} --archive first --archive rest"), "an archive is missing"),
        (format!("receipts prove {in_second} --archive second --checkpoint early"), "is older than"),
        (format!("receipts prove {in_second} --archive changed"), "cannot prove"),
    ] {
        command(&env, &words).await.exits(1).says(says);
    }
    command(&env, &format!("explain {in_rest}")).await.exits(0).says("earlier steps may be");

    for (person, receipts) in [("auditor", 6), ("local", 4)] {
        let search = Search { most: 100, ..Search::default() };
        let found = env.client(person).await.search_receipts(search).await.unwrap();
        assert_eq!(found.receipts.len(), receipts);
        assert_eq!(found.next, None);
        assert!(found.archived_until.is_some());
    }
    let excerpt = command_as(&env, "local", "receipts export").await.exits(0).says("have been archived").stdout;
    assert!(!excerpt.contains("peaks"), "it counts the receipts of other tenants");
    write(&env, "excerpt", &excerpt);
    command(&env, "receipts verify excerpt --excerpt").await.exits(0).says("verified 4 receipts");
}

async fn a_task_stays_until_it_is_finished_and_archived_whole(database: Database) {
    let env = env_in_the_past(database).await;
    let url = &env.ledger_url;
    let operator = env.client("operator").await;
    let switch = StopSwitch { tool: Some("read_ticket".parse().unwrap()), ..StopSwitch::default() };
    operator.set_stop(switch.clone(), true, "not today").await.unwrap();
    let open = env.open_task().await;
    let erased = env.open_task().await;
    let payment = env.new_payment("500.00");
    env.refund_of(&erased, &payment, "40").await;
    env.system.state().outage = Some("/refunds");
    env.system.queue_reply(ScriptedReply::after_applying(504));
    let unknown = env.refund(&open, "40").await;
    env.clock.advance(Period::days(2));
    operator.erase(&Trees::Of(erased.task.clone()), "on request", drop).await.unwrap();

    archive(&env, "95h", "first").await.exits(0).says("archived 5 receipts").says("deleted 3 receipts").says("left 2");
    command(&env, "receipts verify first").await.exits(0).says("2 of them came without");
    assert_state(&env.current_outcome(&open, &unknown).await, State::Unknown);
    operator.resolve(unknown.action.as_ref().unwrap(), State::Committed, "statement", None).await.unwrap();
    operator.set_stop(switch, false, "today").await.unwrap();
    archive(&env, "95h", "none").await.exits(0).says("no file was written").says("left 2");

    archive(&env, "0s", "second").await.exits(0).says("deleted 6 receipts");
    assert_eq!(count_rows(url, "receipts").await, 1);
    // Reading shows this handle how far the ledger has come, which is as far as it prunes.
    env.ledger.archived().await.unwrap();
    env.prune().await;
    assert_eq!(erasable_rows(url).await, BTreeMap::new());
    let later = env.open_task().await;
    assert_denied(&env.refund_of(&later, &payment, "40").await, DuplicateAction);
    assert_eq!(env.budget_left(&later, "budgets.refunds_per_day.sum_amount").await, "560.00 GBP");
    save_output(&env, "rest", "receipts export").await;
    command(&env, "receipts verify first second rest").await.exits(0);
}

async fn what_is_archived_puts_no_ledger_on_hold(database: Database) {
    let env = env_in_the_past(database).await;
    completed_refund(&env).await;
    let old_checkpoint = save_output(&env, "early", "receipts checkpoint").await.stdout;
    completed_refund(&env).await;
    let builder = env.stop().await;
    let backup = database.copy(&builder.ledger_url, builder.folder.path()).await;

    // The last action that was sent, and the root of the old checkpoint, are both deleted.
    let env = builder.start(&files()).await;
    archive(&env, "0s", "first").await.exits(0).says("deleted 6 receipts");
    assert_eq!(env.client("operator").await.hold().await.unwrap(), None);
    let builder = env.stop().await;
    for file in fs::read_dir(builder.folder.path().join("state/checkpoints")).unwrap().map(|file| file.unwrap().path())
    {
        if file.extension().unwrap() == "json" {
            fs::write(file, &old_checkpoint).unwrap();
        }
    }
    let env = builder.start(&files()).await;
    assert_state(&env.refund(&env.open_task().await, "10").await, State::Committed);

    let mut builder = env.stop().await;
    builder.ledger_url = backup;
    let env = builder.start(&files()).await;
    assert!(env.client("operator").await.hold().await.unwrap().is_some());
    archive(&env, "0s", "second").await.exits(1).says("on hold");
}

async fn nothing_is_deleted_for_a_file_that_lacks_something(database: Database) {
    let env = env_in_the_past(database).await;
    completed_refund(&env).await;
    let whole = save_output(&env, "whole", "receipts export").await.stdout;
    let bare =
        |line: &str| line.rsplit_once(r#","payload":{"#).map_or(line.to_owned(), |(kept, _)| format!("{kept}}}"));
    write(&env, "bare", &Vec::from_iter(whole.lines().map(bare)).join("\n"));
    write(&env, "cut", whole.rsplit_once(r#"{"checkpoint""#).unwrap().0);
    write(&env, "notes", "buy milk");

    // It lacks no more payloads than the ledger does, but another one.
    let first_bare = whole.lines().zip(0..).map(|(line, leaf)| if leaf == 0 { bare(line) } else { line.to_owned() });
    write(&env, "other", &Vec::from_iter(first_bare).join("\n"));
    execute_sql(&env.ledger_url, "UPDATE receipts SET payload = NULL WHERE leaf = 2").await;
    archive(&env, "0s", "other").await.exits(1).says("lacks payloads");
    archive(&env, "0s", "bare").await.exits(1).says("lacks payloads");
    archive(&env, "0s", "cut").await.exits(1).says("no checkpoint");
    archive(&env, "0s", "notes").await.exits(1).says("is no archive");
    archive(&env, "200h", "whole").await.exits(1).says("has receipts under 200h old");
    archive(&env, "0s", "nowhere/file").await.exits(1).says("cannot write");
    let words = "receipts archive --older-than 0s --to whole --reason retention";
    command(&env, words).await.exits(1).says("nothing was archived");
    command_as(&env, "auditor", &format!("{words} --yes")).await.exits(1).says("an operator");
    command_as(&env, "local", &format!("{words} --yes")).await.exits(1).says("every tenant");
    if database == Database::Postgres {
        let role = url_for_role(Service::Executor, &env.ledger_url);
        command(&env, &format!("{words} --yes --database {role}")).await.exits(1).says("the tables' owner");
    }
    assert_eq!(read(&env, "notes"), "buy milk");
    assert_eq!(env.receipts().await.len(), 3);

    // An auditor has written the file, so the operator need not be one.
    command_as(&env, "operator", &format!("{words} --yes")).await.exits(0).says("deleted 3 receipts");
}

async fn an_archive_of_many_pages_that_is_interrupted_can_be_finished(database: Database) {
    let env = env_in_the_past(database).await;
    let url = &env.ledger_url;
    let operator = env.client("operator").await;
    let switch = StopSwitch { tool: Some("read_ticket".parse().unwrap()), ..StopSwitch::default() };
    for number in 0..260 {
        operator.set_stop(switch.clone(), number % 2 == 0, "drill").await.unwrap();
    }
    let action = completed_refund(&env).await;

    // Only the second page has a task to delete.
    execute_sql(url, "ALTER TABLE precedents RENAME COLUMN root TO out_of_order").await;
    archive(&env, "0s", "first").await.exits(1).says("Run this again");
    assert_eq!(count_rows(url, "receipts").await, 8);
    save_output(&env, "rest", "receipts export").await;
    command(&env, "receipts verify first rest").await.exits(0).says("verified 264 receipts");

    execute_sql(url, "ALTER TABLE precedents RENAME COLUMN out_of_order TO root").await;
    archive(&env, "0s", "first").await.exits(0).says("was archived before").says("deleted 7 receipts");
    assert_eq!(count_rows(url, "log_nodes").await, 8);
    command(&env, &format!("receipts prove {action} --archive first")).await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_ledger_of_remit_dev_is_archived_with_no_address() {
    let dev = DevProject::new(Database::Sqlite).await;
    let server = dev.start().await;
    let DevTask { task, contract } = dev.open_task().await;
    let action = dev.refund(&contract, "1", "40", &["--json"]).await.exits(0).field("action");
    dev.run("task revoke --as operator --reason x", &[&task]).await.exits(0);
    dev.run("receipts checkpoint --as operator", &[]).await.exits(0);
    let words = "receipts archive --older-than 0s --to old.jsonl --reason x --yes --json --as compliance";
    assert_eq!(dev.run(words, &[]).await.exits(0).json(), json!({"archived": 3, "deleted": 3, "staying": 0}));
    dev.refund(&dev.open_task().await.contract, "2", "40", &[]).await.exits(0);
    dev.write_file("new.jsonl", &dev.run("receipts export --as auditor", &[]).await.stdout);

    drop(server);
    dev.run("unused . new.jsonl", &[]).await.exits(0).says("have been archived");
    dev.write_file("proof.jsonl", &dev.run("receipts prove --archive old.jsonl", &[&action]).await.exits(0).stdout);
    dev.run("receipts verify proof.jsonl --excerpt", &[]).await.exits(0);
}
