//! A bundle's own tests: what happens, step by step, and what must come of it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use remit_types::json::Json;
use remit_types::names::{LookupName, PersonName, Principal, ProfileName, Tenant, ToolName, WorkloadId};
use remit_types::outcome::{ReasonCode, State};
use remit_types::time::{Period, Timestamp};

/// One test of a bundle. It starts with an empty ledger.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// Its key under `scenarios`.
    pub name: String,
    /// The file that it is in.
    pub file: PathBuf,
    /// The time at which it starts.
    pub now: Timestamp,
    /// What lookups find, until a step changes that.
    pub records: LookupRecords,
    /// The file's `setup`, and then the scenario's own steps.
    pub steps: Vec<ScenarioStep>,
}

/// The record that each lookup finds, by the lookup's name and the values of its parameters.
pub type LookupRecords = BTreeMap<(LookupName, Vec<String>), Json>;

/// One event, and what must come of it.
#[derive(Clone, Debug)]
pub struct ScenarioStep {
    /// Its line in the scenario's file, from 1.
    pub line: usize,
    /// What happens.
    pub event: StepEvent,
    /// Names the task or action that this step makes.
    pub name: Option<String>,
    /// The name of the task that it is about. `None` for the last one opened.
    pub task: Option<String>,
    /// The name of the action that a vote is about. `None` for the last one that had to wait.
    pub action: Option<String>,
    /// What the system makes of any call that this step causes.
    pub system_outcome: State,
    /// The body of the system's reply to that call, if the step gives one.
    pub system_reply: Option<Json>,
    /// What is checked afterwards.
    pub expected: StepExpectation,
}

/// What happens in one step of a scenario.
#[derive(Clone, Debug)]
pub enum StepEvent {
    /// A router opens a task.
    Open {
        /// What is opened, and for which workload.
        task: ScenarioTask,
        /// The router of the route that fits the step best.
        router: WorkloadId,
        /// For whom the agent acts.
        principal: Principal,
        /// The step's own, or else the route's first.
        tenant: Tenant,
    },
    /// A person opens a task under an emergency profile.
    BreakGlass {
        /// The emergency profile.
        profile: ProfileName,
        /// Each input's name and value.
        inputs: Vec<(String, String)>,
        /// Who opens the task, and then uses it.
        person: PersonName,
        /// The step's own, or else `default`.
        tenant: Tenant,
    },
    /// The task opens a child.
    Delegate(ScenarioTask),
    /// The agent proposes a call.
    Propose {
        /// A tool of the bundle, which the profile need not grant.
        tool: ToolName,
        /// A JSON object, as the agent would send it.
        arguments: Json,
    },
    /// A person approves or rejects an action, or a router says that its user has.
    Vote {
        /// One of `people`, or a router.
        person: PersonName,
        /// `false` to reject.
        approves: bool,
    },
    /// The clock moves on.
    Wait(Period),
    /// These records are replaced. `null` removes one.
    ChangeRecords(LookupRecords),
    /// The task is revoked, or else completed.
    End {
        /// `false` to complete it.
        revoke: bool,
    },
}

/// A task that a step opens or delegates.
#[derive(Clone, Debug)]
pub struct ScenarioTask {
    /// The profile that it opens under.
    pub profile: ProfileName,
    /// Who may use it.
    pub workload: WorkloadId,
    /// Each input's name and value. `$name` stands for the id of the action with that name.
    pub inputs: Vec<(String, String)>,
}

/// What a step must lead to. A part that is left out is not checked.
#[derive(Clone, Debug)]
pub struct StepExpectation {
    /// `None` for a step that need only be carried out.
    pub outcome: Option<StepOutcome>,
    /// The rule that must decide, such as `refund.args.amount.max`.
    pub rule: Option<String>,
    /// Exactly what the agent must be given.
    pub result: Option<Json>,
    /// Each budget's name, and what must be left of it afterwards.
    pub budgets_left: Vec<(String, String)>,
}

/// How a step ends: what a scenario writes under `expect`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepOutcome {
    /// The action is in this state.
    State(State),
    /// The proposal is denied for this reason.
    Denied(ReasonCode),
    /// The proposal repeats an earlier action, and gets that action's answer.
    Replayed,
    /// The task does not open, or the vote does not count.
    Refused,
}

impl fmt::Display for StepOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State(state) => state.fmt(f),
            Self::Denied(code) => code.fmt(f),
            Self::Replayed => f.write_str("replayed"),
            Self::Refused => f.write_str("refused"),
        }
    }
}
