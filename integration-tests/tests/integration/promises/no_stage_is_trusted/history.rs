//! The resolver says that a task's history allows a call, or the policy stage passes over what it says.

use remit_client::OpenedTask;
use remit_evidence::service::Service;
use remit_types::outcome::ReasonCode::{self, BudgetExhausted, StateChanged, TaskEnded};
use remit_types::outcome::{Outcome, State};
use serde_json::{Value, json};
use tonic::Code;

use super::rogue::{ActionReceipt, RogueStage};
use crate::support::test_env::{CUSTOMER, new_task};
use crate::support::{BundleFiles, Database, assert_denied, assert_state};

on_both_ledgers!(
    a_stage_cannot_hide_taint,
    a_stage_cannot_invent_provenance,
    a_stage_cannot_lie_about_after_or_until,
    a_stage_cannot_free_a_child_from_its_ancestors,
);

const LYING_STAGES: [Service; 2] = [Service::StateResolver, Service::PolicyEvaluator];

const SETTINGS: &str = "
format: 1
systems: {desk: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}}}
routes: [{router: router, profiles: [job, helper], workloads: [agent]}]
people: {compliance: {roles: [operator, auditor]}}";

const TOOLS: &str = "
read_ticket: &read
  {version: 1, owner: o, description: d, duty: read, risk: low,
   call: {system: desk, get: /tickets/T-1}, returns: {fields: [message]}}
find: {<<: *read, returns: {fields: [customer], trusted: true}}
close: &write
  {version: 1, owner: o, description: d, duty: commit, risk: low, effects: [a change], reversible: false,
   object: [], once_per: task, args: {name: id}, call: {system: desk, post: /writes, json: {name: $name}}}
edit: *write
ship: *write
tag: *write
notify: {<<: *write, sends_to: [name]}";

const JOB: &str = "
profile: job
lifetime_s: 600
delegation: {profiles: [helper], workloads: [agent]}
tools:
  read_ticket: {budget: &five {calls: 5}}
  find: {budget: *five}
  close: {args: &any {name: {any: true}}, budget: *five, after: [find]}
  edit: {args: *any, budget: *five, until: [close]}
  ship: {args: {name: {from_results_of: find.customer}}, budget: *five}
  tag: {args: {name: {one_of: [a, b, c]}}, budget: {calls: 1}}
  notify: {args: *any, budget: *five}";

const HELPER: &str =
    "{profile: helper, lifetime_s: 600, tools: {tag: {args: {name: {any: true}}, budget: {calls: 9}}}}";

async fn start(database: Database, stage: Service) -> (RogueStage, OpenedTask) {
    let files = BundleFiles::new([
        ("remit.yaml", SETTINGS),
        ("tools/all.yaml", TOOLS),
        ("profiles/job.yaml", JOB),
        ("profiles/helper.yaml", HELPER),
    ]);
    let rogue = RogueStage::start_with(database, stage, &files).await;
    let task = rogue.env.try_open_task("job", "agent", "queue", &[]).await.unwrap();
    (rogue, task)
}

impl RogueStage {
    async fn propose_and_pass_on(&self, task: &OpenedTask, tool: &str, arguments: Value) -> Outcome {
        self.pass_on(self.receive(task, tool, &arguments).await.unwrap()).await
    }

    async fn assert_commits(&self, task: &OpenedTask, tool: &str, arguments: Value) {
        let outcome = self.propose_and_pass_on(task, tool, arguments).await;
        assert_state(&outcome, State::Committed);
        assert_eq!(self.receipt(&outcome).await.signed["state"], "committed");
    }

    /// The executor denies it as `code`, sends nothing, and names the rule at `place` in its receipt.
    async fn assert_caught(&self, task: &OpenedTask, tool: &str, name: &str, code: ReasonCode, place: &str) {
        let effects = self.env.system.effects().len();
        let outcome = self.propose_and_pass_on(task, tool, json!({"name": name})).await;
        assert_denied(&outcome, code);
        let ActionReceipt { signed, payload } = self.receipt(&outcome).await;
        assert_eq!(signed["stage"], json!("executor"));
        assert_eq!(payload["explanation"]["place"], json!(place));
        assert_eq!(self.env.system.effects().len(), effects);
    }
}

async fn a_stage_cannot_hide_taint(database: Database) {
    for stage in LYING_STAGES {
        let (rogue, task) = start(database, stage).await;
        rogue.assert_commits(&task, "notify", json!({"name": "anybody"})).await;
        rogue.assert_commits(&task, "read_ticket", json!({})).await;
        rogue.assert_caught(&task, "notify", "the-outsider", StateChanged, "notify.sends_to").await;
    }
}

async fn a_stage_cannot_invent_provenance(database: Database) {
    for stage in LYING_STAGES {
        let (rogue, task) = start(database, stage).await;
        let returned = CUSTOMER;
        let place = "ship.args.name.from_results_of";
        rogue.assert_caught(&task, "ship", returned, StateChanged, place).await;
        rogue.assert_commits(&task, "find", json!({})).await;
        rogue.assert_caught(&task, "ship", "somebody-else", StateChanged, place).await;
        rogue.assert_commits(&task, "ship", json!({"name": returned})).await;
    }
}

async fn a_stage_cannot_lie_about_after_or_until(database: Database) {
    for stage in LYING_STAGES {
        let (rogue, task) = start(database, stage).await;
        rogue.assert_caught(&task, "close", "a", StateChanged, "close.after").await;
        rogue.assert_commits(&task, "edit", json!({"name": "a"})).await;
        rogue.assert_commits(&task, "find", json!({})).await;
        rogue.assert_commits(&task, "close", json!({"name": "a"})).await;
        rogue.assert_caught(&task, "edit", "b", StateChanged, "edit.until").await;
    }
}

async fn a_stage_cannot_free_a_child_from_its_ancestors(database: Database) {
    for stage in LYING_STAGES {
        let (rogue, parent) = start(database, stage).await;
        let env = &rogue.env;
        let child = env.agent.delegate_task(&parent.contract, new_task("helper", "agent", &[])).await.unwrap();
        let signed = async |name| {
            rogue.sign_permissively(rogue.receive(&child, "tag", &json!({"name": name})).await.unwrap()).await
        };

        // Without its parent's contract, the child's own would allow any name.
        if stage == Service::StateResolver {
            let mut orphaned = signed("z").await;
            orphaned.tasks.truncate(1);
            let error = rogue.forward(orphaned).await.unwrap_err();
            assert_eq!(error.code(), Code::Unavailable, "{error}");
            assert!(error.message().contains("could not get an answer"), "{error}");
            assert!(env.receipt_states().await.is_empty());
        } else {
            rogue.assert_caught(&child, "tag", "z", StateChanged, "tag.args.name.one_of").await;
        }

        rogue.assert_commits(&child, "tag", json!({"name": "a"})).await;
        rogue.assert_caught(&child, "tag", "b", BudgetExhausted, "job/tag.budget.calls").await;

        let held_back = signed("c").await;
        env.router.end_task(&parent.task, true, None).await.unwrap();
        assert_denied(&rogue.forward(held_back).await.unwrap(), TaskEnded);
        assert_eq!(env.system.effects().len(), 1);
    }
}
