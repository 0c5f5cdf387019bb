//! `tests/*.yaml`.

use remit_types::names::{LookupName, PersonName, Principal, ProfileName, Tenant, ToolName, WorkloadId};
use remit_types::outcome::State;
use remit_types::time::{Period, Timestamp};

use crate::reader::typed::records::record;
use crate::reader::typed::{List, Map};
use crate::reader::yaml::YamlNode;

record! {
    TestsFile {
        /// When each scenario starts. The clock moves only by `wait`.
        now: Timestamp,
        /// What each lookup finds, under the value of each of its parameters in turn.
        records: Map<LookupName, YamlNode>,
        /// Steps that come before those of each scenario.
        setup: List<StepForm>,
        /// Each scenario's name and steps. Each starts with an empty ledger.
        [required] scenarios: Map<String, List<StepForm>>,
    }
}

record! {
    StepForm {
        /// Opens a task under this profile.
        open: ProfileName,
        /// Opens a child of the task, under this profile.
        delegate: ProfileName,
        /// Proposes a call of this tool.
        propose: ToolName,
        /// This person approves the action, or this router says that its user has.
        approve: PersonName,
        /// This person refuses the action.
        reject: PersonName,
        /// Moves the clock on.
        wait: Period,
        /// Replaces these records. `null` removes one.
        records: Map<LookupName, YamlNode>,
        /// `revoke` or `complete` the task.
        end: EndWord,
        /// A name for the task or action that this step makes.
        name: String,
        /// The name of the task that this step is about. The default is the last one opened.
        task: String,
        /// The name of the action that this step is about. The default is the last one that had to wait.
        action: String,
        /// The task's inputs. `$name` is the id of the action that has this name.
        inputs: Map<String, YamlNode>,
        /// Who may use the task. The default is the first that the route, or the parent's `delegation`, names.
        workload: WorkloadId,
        /// For whom the agent acts. The default is `somebody`.
        principal: Principal,
        /// The tenant. The default is the route's first, as written.
        tenant: Tenant,
        /// The call's arguments.
        args: Map<String, YamlNode>,
        /// What the system makes of the call. The default is `committed`.
        system: State,
        /// The body of the system's reply.
        reply: YamlNode,
        /// A state, the reason code of a denial, `replayed`, or `refused`.
        expect: String,
        /// The rule that must decide, such as `refund.args.amount.max`.
        rule: String,
        /// Exactly what the agent must be given.
        result: YamlNode,
        /// What must be left of these budgets afterwards.
        left: Map<String, List<String>>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum EndWord {
    Complete,
    Revoke,
}
