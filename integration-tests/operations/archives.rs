//! Archiving, through the command line.

use std::collections::BTreeMap;
use std::fs;

use remit_client::{Search, Trees};
use remit_contract::ReasonCode::DuplicateAction;
use remit_contract::{ActionId, Period, State, StopSwitch};
use remit_evidence::Service;
use remit_stage::Clock;
use serde_json::json;

use crate::support::command::{Ran, remit, run};
use crate::support::database::{as_role_of, tamper};
use crate::support::dev::Dev;
use crate::support::tables::{count, erasable_rows};
use crate::support::world::Ground;
use crate::support::{Database, Fault, Files, World, assert_denied, assert_state};

on_both_ledgers!(
    archives_and_an_export_verify_as_one_log,
    an_action_is_proved_from_its_archive_or_from_the_ledger,
    a_task_stays_until_it_is_finished_and_archived_whole,
    what_is_archived_puts_no_ledger_on_hold,
    nothing_is_deleted_for_a_file_that_lacks_something,
    an_archive_of_many_pages_that_is_interrupted_can_be_finished,
);

fn files() -> Files {
    Files::refunds()
        .replace("lifetime_s: 1200", "lifetime_s: 86400")
        .replace("intern: {}", "local: {roles: [operator, auditor], tenants: [default]}")
}

/// Its clock stands 100 hours ago. The command goes by the real one.
async fn world_in_the_past(database: Database) -> World {
    let mut ground = Ground::new(database).await;
    ground.clock = Clock::stopped_at(Clock::system().now() - Period::minutes(100 * 60));
    ground.start(&files()).await
}

async fn command_as(world: &World, person: &str, words: &str) -> Ran {
    let words = Vec::from_iter(words.split(' ').chain(["--state", "state", "--as", person]));
    let mut command = remit(world.folder.path(), &words);
    command.env("REMIT_DATABASE", &world.ledger_url);
    run(command).await
}

async fn command(world: &World, words: &str) -> Ran {
    command_as(world, "compliance", words).await
}

async fn archive(world: &World, age: &str, file: &str) -> Ran {
    command(world, &format!("receipts archive --older-than {age} --to {file} --reason retention --yes")).await
}

async fn keep(world: &World, file: &str, words: &str) -> Ran {
    let ran = command(world, words).await.exits(0);
    write(world, file, &ran.stdout);
    ran
}

fn read(world: &World, file: &str) -> String {
    fs::read_to_string(world.folder.path().join(file)).unwrap()
}

fn write(world: &World, file: &str, text: &str) {
    fs::write(world.folder.path().join(file), text).unwrap();
}

/// It leaves three receipts.
async fn completed_refund(world: &World) -> ActionId {
    let task = world.open().await;
    let action = world.refund(&task, "10").await.action.unwrap();
    world.router.end_task(&task.task, false, None).await.unwrap();
    world.export().await;
    action
}

/// The archives `first` and `second` have 5 and 4 receipts, and `rest` is an export of the other 6. One task has an
/// action in each of the three. The checkpoint `early` is within the first, and `late` after both.
async fn twice_archived(world: &World) -> [ActionId; 5] {
    let long = world.open().await;
    let in_first = world.refund(&long, "10").await.action.unwrap();
    keep(world, "early", "receipts checkpoint").await;
    let whole_in_first = completed_refund(world).await;
    world.clock.advance(Period::minutes(10 * 60));
    let in_second = world.refund(&long, "10").await.action.unwrap();
    completed_refund(world).await;
    world.clock.advance(Period::minutes(10 * 60));
    let in_rest = world.refund(&long, "10").await.action.unwrap();

    archive(world, "95h", "first").await.exits(0).says("archived 5 receipts").says("deleted 3 receipts").says("left 2");
    archive(world, "85h", "second").await.exits(0).says("archived 4 receipts").says("deleted 3 receipts");
    world.clock.advance(Period::minutes(10 * 60));
    let whole_in_rest = completed_refund(world).await;
    keep(world, "late", "receipts checkpoint").await;
    keep(world, "rest", "receipts export").await.says("have been archived");
    [in_first, whole_in_first, in_second, in_rest, whole_in_rest]
}

async fn archives_and_an_export_verify_as_one_log(database: Database) {
    let world = world_in_the_past(database).await;
    twice_archived(&world).await;
    let second = read(&world, "second");
    let lines = Vec::from_iter(second.lines());
    write(&world, "changed", &second.replace("10.00 GBP", "11.00 GBP"));
    write(&world, "thinned", &[&lines[..1], &lines[2..]].concat().join("\n"));
    write(&world, "cut", &lines[..lines.len() - 1].join("\n"));
    write(&world, "headless", &lines[1..].join("\n"));
    write(&world, "resized", &second.replacen(r#""size":5"#, r#""size":6"#, 1));
    write(&world, "joined", &["first", "second", "rest"].map(|file| read(&world, file)).concat());
    write(&world, "empty", "");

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
        command(&world, &format!("receipts verify {words}")).await.exits(code).says(says);
    }

    assert!(read(&world, "first").contains("charged_twice"), "the archive has no payloads");
    let rest = read(&world, "rest");
    assert_eq!(rest.matches(r#""kind":"archived","by":"compliance""#).count(), 2, "{rest}");
    assert!(rest.contains(r#""reason":"retention","detail":"the first 9 receipts"#), "{rest}");
    // The log of 9 receipts has two peaks, and the node over the first 16 is not there yet.
    assert_eq!(count(&world.ledger_url, "log_nodes WHERE node < 18").await, 2);
    command(&world, "receipts export --checkpoint early").await.exits(1).says("that checkpoint is older");
}

async fn an_action_is_proved_from_its_archive_or_from_the_ledger(database: Database) {
    let world = world_in_the_past(database).await;
    let [in_first, whole_in_first, in_second, in_rest, whole_in_rest] = twice_archived(&world).await;
    let proves = async |words: String, against: &str| {
        let ran = keep(&world, "proof", &format!("receipts prove {words}")).await;
        command(&world, &format!("receipts verify proof --excerpt{against}")).await.exits(0).says("1 receipt ");
        ran
    };
    proves(format!("{in_first} --archive first"), "").await.says("charged_twice");
    proves(format!("{in_first} --archive first --checkpoint early"), " --checkpoint early").await;
    proves(format!("{in_second} --archive second"), "").await;
    let later_files = "--archive second --archive rest --checkpoint late";
    proves(format!("{in_second} {later_files}"), " --checkpoint late").await;
    proves(format!("{whole_in_first} --archive first {later_files}"), " --checkpoint late").await;
    proves(format!("{in_rest} --checkpoint late"), " --checkpoint late").await.says("earlier steps may be");
    assert_eq!(proves(format!("{whole_in_rest} --checkpoint late"), " --checkpoint late").await.stderr, "");

    write(&world, "changed", &read(&world, "second").replace("completed", "revoked"));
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
        command(&world, &words).await.exits(1).says(says);
    }
    command(&world, &format!("explain {in_rest}")).await.exits(0).says("earlier steps may be");

    for (person, receipts) in [("auditor", 6), ("local", 4)] {
        let search = Search { most: 100, ..Search::default() };
        let found = world.client(person).await.search_receipts(search).await.unwrap();
        assert_eq!((found.receipts.len(), found.next, found.archived_until.is_some()), (receipts, None, true));
    }
    let excerpt = command_as(&world, "local", "receipts export").await.exits(0).says("have been archived").stdout;
    assert!(!excerpt.contains("peaks"), "it counts the receipts of other tenants");
    write(&world, "excerpt", &excerpt);
    command(&world, "receipts verify excerpt --excerpt").await.exits(0).says("verified 4 receipts");
}

async fn a_task_stays_until_it_is_finished_and_archived_whole(database: Database) {
    let world = world_in_the_past(database).await;
    let url = &world.ledger_url;
    let operator = world.client("operator").await;
    let switch = StopSwitch { tool: Some("read_ticket".parse().unwrap()), ..StopSwitch::default() };
    operator.set_stop(switch.clone(), true, "not today").await.unwrap();
    let (open, erased, payment) = (world.open().await, world.open().await, world.payment("500.00"));
    world.refund_of(&erased, &payment, "40").await;
    world.desk.books().down = Some("/refunds");
    world.desk.fail_next(Fault::after_applying(504));
    let unknown = world.refund(&open, "40").await;
    world.clock.advance(Period::days(2));
    operator.erase(&Trees::Of(erased.task.clone()), "on request", drop).await.unwrap();

    archive(&world, "95h", "first")
        .await
        .exits(0)
        .says("archived 5 receipts")
        .says("deleted 3 receipts")
        .says("left 2");
    command(&world, "receipts verify first").await.exits(0).says("2 of them came without");
    assert_state(&world.now(&open, &unknown).await, State::Unknown);
    operator.resolve(unknown.action.as_ref().unwrap(), State::Committed, "statement", None).await.unwrap();
    operator.set_stop(switch, false, "today").await.unwrap();
    archive(&world, "95h", "none").await.exits(0).says("no file was written").says("left 2");

    archive(&world, "0s", "second").await.exits(0).says("deleted 6 receipts");
    assert_eq!(count(url, "receipts").await, 1);
    // Reading shows this handle how far the ledger has come, which is as far as it prunes.
    world.ledger.archived().await.unwrap();
    world.prune().await;
    assert_eq!(erasable_rows(url).await, BTreeMap::new());
    let later = world.open().await;
    assert_denied(&world.refund_of(&later, &payment, "40").await, DuplicateAction);
    assert_eq!(world.left(&later, "budgets.refunds_per_day.sum_amount").await, "560.00 GBP");
    keep(&world, "rest", "receipts export").await;
    command(&world, "receipts verify first second rest").await.exits(0);
}

async fn what_is_archived_puts_no_ledger_on_hold(database: Database) {
    let world = world_in_the_past(database).await;
    completed_refund(&world).await;
    let old_checkpoint = keep(&world, "early", "receipts checkpoint").await.stdout;
    completed_refund(&world).await;
    let ground = world.stop().await;
    let backup = database.copy(&ground.ledger_url, ground.folder.path()).await;

    // The last action that was sent, and the root of the old checkpoint, are both deleted.
    let world = ground.start(&files()).await;
    archive(&world, "0s", "first").await.exits(0).says("deleted 6 receipts");
    assert_eq!(world.client("operator").await.hold().await.unwrap(), None);
    let ground = world.stop().await;
    for file in fs::read_dir(ground.folder.path().join("state/checkpoints")).unwrap().map(|file| file.unwrap().path()) {
        if file.extension().unwrap() == "json" {
            fs::write(file, &old_checkpoint).unwrap();
        }
    }
    let world = ground.start(&files()).await;
    assert_state(&world.refund(&world.open().await, "10").await, State::Committed);

    let mut ground = world.stop().await;
    ground.ledger_url = backup;
    let world = ground.start(&files()).await;
    assert!(world.client("operator").await.hold().await.unwrap().is_some());
    archive(&world, "0s", "second").await.exits(1).says("on hold");
}

async fn nothing_is_deleted_for_a_file_that_lacks_something(database: Database) {
    let world = world_in_the_past(database).await;
    completed_refund(&world).await;
    let whole = keep(&world, "whole", "receipts export").await.stdout;
    let bare =
        |line: &str| line.rsplit_once(r#","payload":{"#).map_or(line.to_owned(), |(kept, _)| format!("{kept}}}"));
    write(&world, "bare", &Vec::from_iter(whole.lines().map(bare)).join("\n"));
    write(&world, "cut", whole.rsplit_once(r#"{"checkpoint""#).unwrap().0);
    write(&world, "notes", "buy milk");

    // It lacks no more payloads than the ledger does, but another one.
    let first_bare = whole.lines().zip(0..).map(|(line, leaf)| if leaf == 0 { bare(line) } else { line.to_owned() });
    write(&world, "other", &Vec::from_iter(first_bare).join("\n"));
    tamper(&world.ledger_url, "UPDATE receipts SET payload = NULL WHERE leaf = 2").await;
    archive(&world, "0s", "other").await.exits(1).says("lacks payloads");
    archive(&world, "0s", "bare").await.exits(1).says("lacks payloads");
    archive(&world, "0s", "cut").await.exits(1).says("no checkpoint");
    archive(&world, "0s", "notes").await.exits(1).says("is no archive");
    archive(&world, "200h", "whole").await.exits(1).says("has receipts under 200h old");
    archive(&world, "0s", "nowhere/file").await.exits(1).says("cannot write");
    let words = "receipts archive --older-than 0s --to whole --reason retention";
    command(&world, words).await.exits(1).says("nothing was archived");
    command_as(&world, "auditor", &format!("{words} --yes")).await.exits(1).says("an operator");
    command_as(&world, "local", &format!("{words} --yes")).await.exits(1).says("every tenant");
    if database == Database::Postgres {
        let role = as_role_of(Service::Executor, &world.ledger_url);
        command(&world, &format!("{words} --yes --database {role}")).await.exits(1).says("the tables' owner");
    }
    assert_eq!(read(&world, "notes"), "buy milk");
    assert_eq!(world.receipts().await.len(), 3);

    // An auditor has written the file, so the operator need not be one.
    command_as(&world, "operator", &format!("{words} --yes")).await.exits(0).says("deleted 3 receipts");
}

async fn an_archive_of_many_pages_that_is_interrupted_can_be_finished(database: Database) {
    let world = world_in_the_past(database).await;
    let url = &world.ledger_url;
    let operator = world.client("operator").await;
    let switch = StopSwitch { tool: Some("read_ticket".parse().unwrap()), ..StopSwitch::default() };
    for number in 0..260 {
        operator.set_stop(switch.clone(), number % 2 == 0, "drill").await.unwrap();
    }
    let action = completed_refund(&world).await;

    // Only the second page has a task to delete.
    tamper(url, "ALTER TABLE precedents RENAME COLUMN root TO out_of_order").await;
    archive(&world, "0s", "first").await.exits(1).says("Run this again");
    assert_eq!(count(url, "receipts").await, 8);
    keep(&world, "rest", "receipts export").await;
    command(&world, "receipts verify first rest").await.exits(0).says("verified 264 receipts");

    tamper(url, "ALTER TABLE precedents RENAME COLUMN out_of_order TO root").await;
    archive(&world, "0s", "first").await.exits(0).says("was archived before").says("deleted 7 receipts");
    assert_eq!(count(url, "log_nodes").await, 8);
    command(&world, &format!("receipts prove {action} --archive first")).await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_ledger_of_remit_dev_is_archived_with_no_address() {
    let dev = Dev::new(Database::Sqlite).await;
    let server = dev.start().await;
    let (task, contract) = dev.open().await;
    let action = dev.refund(&contract, "1", "40", &["--json"]).await.exits(0).field("action");
    dev.run("task revoke --as operator --reason x", &[&task]).await.exits(0);
    dev.run("receipts checkpoint --as operator", &[]).await.exits(0);
    let words = "receipts archive --older-than 0s --to old.jsonl --reason x --yes --json --as compliance";
    assert_eq!(dev.run(words, &[]).await.exits(0).json(), json!({"archived": 3, "deleted": 3, "staying": 0}));
    dev.refund(&dev.open().await.1, "2", "40", &[]).await.exits(0);
    dev.save("new.jsonl", &dev.run("receipts export --as auditor", &[]).await.stdout);

    drop(server);
    dev.run("unused . new.jsonl", &[]).await.exits(0).says("have been archived");
    dev.save("proof.jsonl", &dev.run("receipts prove --archive old.jsonl", &[&action]).await.exits(0).stdout);
    dev.run("receipts verify proof.jsonl --excerpt", &[]).await.exits(0);
}
