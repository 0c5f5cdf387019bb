//! The router, agents and people of a scenario, and the tasks and actions that they have made so far.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use remit_bundle::scenario::{self, ScenarioStep, StepEvent};
use remit_client::{Client, ClientError, NewTask, OpenedTask};
use remit_evidence::vote::VoteVerdict;
use remit_types::names::{ActionId, ToolName};
use remit_types::outcome::{Outcome, State};

use super::step_result::{StepResult, require_expected};
use crate::harness::{Harness, HarnessTask, split_refusal};

pub(crate) struct ScenarioPlayer<'a> {
    harness: &'a Harness,
    /// By the name that a step gave each. The latest is also under `None`.
    tasks: HashMap<Option<String>, HarnessTask>,
    /// By the name that a step gave each. The latest that had to wait for approval is also under `None`.
    actions: HashMap<Option<String>, ProposedAction>,
}

#[derive(Clone)]
struct ProposedAction {
    id: ActionId,
    tool: ToolName,
    task: HarnessTask,
}

impl<'a> ScenarioPlayer<'a> {
    pub(crate) fn new(harness: &'a Harness) -> Self {
        Self { harness, tasks: [].into(), actions: [].into() }
    }

    pub(crate) fn latest_task(&self) -> Result<&HarnessTask> {
        self.tasks.get(&None).context("no task is open")
    }

    /// Fails if the step does not go as its scenario expects.
    pub(crate) async fn play(&mut self, step: &ScenarioStep) -> Result<()> {
        let happened = match self.act(step).await {
            Ok(happened) => happened,
            Err(error) => split_refusal(Err(error.downcast::<ClientError>()?))?.unwrap_or_else(StepResult::Refused),
        };
        require_expected(&step.expected, &happened)?;
        self.require_budgets_left(step).await
    }

    async fn require_budgets_left(&self, step: &ScenarioStep) -> Result<()> {
        if step.expected.budgets_left.is_empty() {
            return Ok(());
        }
        let task =
            if matches!(step.event, StepEvent::Vote { .. }) { &self.action(step)?.task } else { self.task(step)? };
        let readings = task.router.task(&task.opened.task).await?.budgets;
        for (budget, left) in &step.expected.budgets_left {
            let names = || readings.iter().map(|reading| reading.budget.as_str()).collect::<Vec<_>>().join(", ");
            let found: Vec<_> = readings
                .iter()
                .filter(|reading| reading.budget == *budget)
                .map(|reading| reading.left.as_str())
                .collect();
            ensure!(!found.is_empty(), "there is no budget `{budget}`. This task has: {}", names());
            ensure!(
                found.contains(&left.as_str()),
                "expected {left} left of {budget}, and there is {}",
                found.join(", ")
            );
        }
        Ok(())
    }

    async fn act(&mut self, step: &ScenarioStep) -> Result<StepResult> {
        match &step.event {
            StepEvent::Open { task, router, principal, tenant } => {
                let router = self.harness.client(router.as_str()).await?;
                let opened = router.open_task(self.new_task(task), principal, tenant).await?;
                self.remember_task(step, opened, router, task.workload.as_str()).await?;
            }
            StepEvent::BreakGlass { profile, inputs, person, tenant } => {
                let client = self.harness.client(person.as_str()).await?;
                let opened = client.break_glass(profile, tenant, self.inputs(inputs), "a scenario").await?;
                self.remember_task(step, opened, client, person.as_str()).await?;
            }
            StepEvent::Delegate(task) => {
                let parent = self.task(step)?.clone();
                let opened = parent.agent.delegate_task(&parent.opened.contract, self.new_task(task)).await?;
                self.remember_task(step, opened, parent.router, task.workload.as_str()).await?;
            }
            StepEvent::Propose { tool, arguments } => {
                let task = self.task(step)?.clone();
                self.script_reply(step, tool)?;
                let outcome = task.propose(tool.as_str(), arguments).await?;
                if let Some(id) = outcome.action.clone() {
                    let action = ProposedAction { id, tool: tool.clone(), task };
                    if step.name.is_some() {
                        self.actions.insert(step.name.clone(), action.clone());
                    }
                    if outcome.state == State::PendingApproval {
                        self.actions.insert(None, action);
                    }
                }
                return self.explained(outcome).await;
            }
            StepEvent::Vote { person, approves } => {
                let voter = self.harness.client(person.as_str()).await?;
                let action = self.action(step)?;
                self.script_reply(step, &action.tool)?;
                let verdict = if *approves { VoteVerdict::Approve } else { VoteVerdict::Reject };
                let decided =
                    voter.vote_at(&voter.waiting_action(&action.id).await?, verdict, self.harness.clock.now()).await?;
                return self.explained(action.task.outcome(&action.id, decided).await?).await;
            }
            StepEvent::Wait(period) => self.harness.clock.advance(*period),
            StepEvent::ChangeRecords(records) => self.harness.systems.update_records(records),
            StepEvent::End { revoke } => {
                let task = self.task(step)?;
                task.router.end_task(&task.opened.task, *revoke, None).await?;
            }
        }
        Ok(StepResult::Done)
    }

    fn new_task(&self, task: &scenario::ScenarioTask) -> NewTask {
        NewTask { profile: task.profile.clone(), workload: task.workload.clone(), inputs: self.inputs(&task.inputs) }
    }

    /// With each `$name` replaced by the id of that action.
    fn inputs(&self, written: &[(String, String)]) -> Vec<(String, String)> {
        let id_of = |text: &str| Some(self.actions.get(&Some(text.strip_prefix('$')?.to_owned()))?.id.to_string());
        written.iter().map(|(name, text)| (name.clone(), id_of(text).unwrap_or_else(|| text.clone()))).collect()
    }

    fn script_reply(&self, step: &ScenarioStep, tool: &ToolName) -> Result<()> {
        let tool = self.harness.bundle.catalog.tools.get(tool).context("there is no such tool")?;
        self.harness.systems.will_answer(step.system_outcome, step.system_reply.as_ref(), tool);
        Ok(())
    }

    /// A scenario's author may see what an agent may not: the exact rule, and the values compared.
    async fn explained(&self, outcome: Outcome) -> Result<StepResult> {
        let record = self.harness.action_record(&outcome).await?;
        Ok(StepResult::Outcome(Box::new(outcome), record.and_then(|record| record.payload.explanation)))
    }

    async fn remember_task(
        &mut self,
        step: &ScenarioStep,
        opened: OpenedTask,
        router: Arc<Client>,
        agent: &str,
    ) -> Result<()> {
        let task = HarnessTask { opened, router, agent: self.harness.client(agent).await? };
        self.tasks.extend([(None, task.clone()), (step.name.clone(), task)]);
        Ok(())
    }

    fn task(&self, step: &ScenarioStep) -> Result<&HarnessTask> {
        self.tasks.get(&step.task).context("there is no such task. Start with a step that has `open`")
    }

    fn action(&self, step: &ScenarioStep) -> Result<&ProposedAction> {
        self.actions.get(&step.action).context("no such action is waiting for approval")
    }
}
