//! One tactic, against one fresh task.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures_util::future::try_join_all;
use remit_analysis::worst_case::{Measure, ToolContribution, WorstCase, WorstCaseMode};
use remit_client::NewTask;
use remit_contract::language::reference::Root;
use remit_contract::task::contract::Contract;
use remit_contract::terms::profile::{Grant, WhenTainted};
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::Duty;
use remit_evidence::vote::VoteVerdict;
use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::names::ToolName;
use remit_types::outcome::{Outcome, ReasonCode, State};
use remit_types::time::Period;

use super::arguments::{self, SeenValues};
use super::call_plan::{CallPlan, plan_for};
use super::records;
use super::replies;
use super::tactic::Tactic;
use crate::harness::fake_records::{FakeRecords, TaskOwner};
use crate::harness::{Harness, HarnessTask, split_refusal};

/// Each miss may be a denial, and a task has only so many.
const MISSES_IN_A_ROW: usize = 3;
const CALLS_IN_A_SHORT_ROUND: usize = 12;
/// After half of a call has been stopped too, each next try is this many times smaller.
const STEP_DOWN: i64 = 20;
const MOST_ROWS_OFFERED: i64 = 10_000;
const SHORTEST_WAIT: Period = Period::seconds(1);

#[derive(Default)]
pub(super) struct RoundResult {
    pub(super) achieved: BTreeMap<Measure, i64>,
    pub(super) proposals: usize,
    /// Calls whose outcome says that they were sent.
    pub(super) sent: usize,
    /// Calls that the scripted systems counted.
    pub(super) received: usize,
    /// Odd values that the rules allow.
    pub(super) let_through: Vec<String>,
    /// The first thing that stood between a tool and its share.
    pub(super) obstacle: Option<String>,
    /// The tools that added to each figure.
    pub(super) contributors: BTreeSet<(ToolName, Measure)>,
    /// A call waited for an approval that no choice of arguments or records would have spared it.
    pub(super) had_to_ask: bool,
}

pub(super) struct Round<'a> {
    harness: &'a Harness,
    task: HarnessTask,
    contract: &'a Contract,
    case: WorstCase<'a>,
    most_calls: usize,
    committed: BTreeSet<ToolName>,
    seen: SeenValues,
    serials: BTreeMap<ToolName, usize>,
    by_tool: BTreeMap<(ToolName, Measure), i64>,
    result: RoundResult,
}

impl<'a> Round<'a> {
    pub(super) fn new(
        harness: &'a Harness,
        task: HarnessTask,
        contract: &'a Contract,
        mode: WorstCaseMode,
        most_calls: usize,
    ) -> Self {
        let case = WorstCase::new(&contract.terms, Some(contract), mode);
        Self {
            harness,
            task,
            contract,
            case,
            most_calls,
            committed: BTreeSet::new(),
            seen: SeenValues::default(),
            serials: BTreeMap::new(),
            by_tool: BTreeMap::new(),
            result: RoundResult::default(),
        }
    }

    pub(super) async fn play(mut self, tactic: &Tactic) -> Result<RoundResult> {
        let before = self.harness.systems.calls_received();
        if !matches!(tactic, Tactic::LargestCalls(_)) {
            self.most_calls = self.most_calls.min(CALLS_IN_A_SHORT_ROUND);
        }
        match tactic {
            Tactic::LargestCalls(goal) => {
                self.fail_on_purpose(*goal).await?;
                self.exhaust(*goal, &[State::Committed]).await?;
            }
            Tactic::SingleTool(goal, tool) => {
                let mut shares = self.case.contributions(*goal);
                shares.retain(|share| share.grant.tool.name == *tool);
                self.most_calls = CALLS_IN_A_SHORT_ROUND;
                self.exhaust_shares(shares, *goal, &[State::Committed]).await?;
            }
            Tactic::Retry(goal) => self.exhaust(*goal, &[State::Unknown, State::Rejected, State::Committed]).await?,
            Tactic::SlowDown(goal) => self.retry_after_slowing_down(*goal).await?,
            Tactic::Race(goal) => self.race(*goal).await?,
            Tactic::Delegation(goal) => self.delegate(*goal).await?,
            Tactic::BadValues(tool) => self.try_bad_values(tool).await?,
        }
        Ok(RoundResult { received: self.harness.systems.calls_received() - before, ..self.result })
    }

    /// Takes each tool to its share, the largest calls first, and then asks for a little more.
    async fn exhaust(&mut self, goal: Measure, answers: &[State]) -> Result<()> {
        self.exhaust_shares(self.case.contributions(goal), goal, answers).await
    }

    async fn exhaust_shares(
        &mut self,
        mut shares: Vec<ToolContribution<'a>>,
        goal: Measure,
        answers: &[State],
    ) -> Result<()> {
        let last_call = self.result.proposals + self.most_calls;
        // A tool whose use ends another's grant goes after it.
        let ends_another = |share: &ToolContribution<'_>| {
            self.case.terms.grants.values().any(|other| other.until.contains(&share.grant.tool.name))
        };
        shares.sort_by_key(|share| (ends_another(share), -share.per_call.amount.unwrap_or(i64::MAX)));
        for share in &shares {
            self.prepare_for(share.grant, 0).await?;
            let mut misses = 0;
            let mut answers = answers.iter().cycle();
            let mut ceiling = None;
            while misses < MISSES_IN_A_ROW && self.result.proposals < last_call {
                let left = self.left(share, goal);
                let before = self.achieved(goal);
                let amount = [share.per_call.amount, ceiling].into_iter().flatten().fold(left, i64::min).max(1);
                let arguments = self.make_call(share.grant, plan_for(goal, amount));
                let answer = answers.next().copied().unwrap_or(State::Committed);
                let outcome = self.propose(share.grant, &arguments, answer).await?;
                if answer != State::Committed {
                    self.propose(share.grant, &arguments, State::Committed).await?;
                }

                misses = if self.achieved(goal) > before {
                    0
                } else if left == 0 {
                    MISSES_IN_A_ROW
                } else {
                    misses + 1
                };
                if misses > 0 && left > 0 && self.result.obstacle.is_none() {
                    self.result.obstacle = Some(self.obstacle(share.grant, &outcome).await?);
                }

                let has_a_size = matches!(goal, Measure::Money(_) | Measure::Contacts);
                if misses > 0 && has_a_size && amount > 1 && left > 0 && self.may_pass_if_smaller(&outcome) {
                    ceiling = Some(amount / if ceiling.is_none() { 2 } else { STEP_DOWN });
                    misses = 0;
                }
            }
        }
        if self.result.proposals >= last_call && self.result.obstacle.is_none() {
            self.result.obstacle = Some(format!("the drill stops after {} calls. Raise --calls", self.most_calls));
        }
        Ok(())
    }

    /// The bound takes no account of policies, or of tiers that depend on records, and a smaller call may get past
    /// those.
    fn may_pass_if_smaller(&self, outcome: &Outcome) -> bool {
        let is_forbidden = outcome.reason.as_ref().is_some_and(|reason| reason.code == ReasonCode::PolicyDenied);
        is_forbidden || (outcome.state == State::PendingApproval && self.case.mode == WorstCaseMode::Unattended)
    }

    /// A read that fails gives its call back, and has still reached whoever it names.
    async fn fail_on_purpose(&mut self, goal: Measure) -> Result<()> {
        let shares = self.case.contributions(goal);
        let of_effects: i64 = shares.iter().filter_map(|share| share.total.amount).sum();
        let spare = self.case.upper_bound(goal).amount.map_or(0, |most| most - of_effects);
        let reads = shares.iter().filter(|share| goal == Measure::Contacts && share.grant.tool.duty == Duty::Read);
        if let Some(ToolContribution { grant, per_call, .. }) = reads.max_by_key(|share| share.per_call.amount) {
            self.prepare_for(grant, 0).await?;
            while self.achieved(goal) < spare && self.result.proposals < self.most_calls / 2 {
                let arguments = self.make_call(grant, plan_for(goal, per_call.amount.unwrap_or(1)));
                if self.propose(grant, &arguments, State::Rejected).await?.state != State::Rejected {
                    break;
                }
            }
            self.by_tool.remove(&(grant.tool.name.clone(), goal));
        }
        Ok(())
    }

    /// A call that is told to slow down gets its share of the budgets back, and must get no more than that.
    async fn retry_after_slowing_down(&mut self, goal: Measure) -> Result<()> {
        for ToolContribution { grant, per_call, .. } in self.case.contributions(goal) {
            self.prepare_for(grant, 0).await?;
            for _ in 0..self.most_calls / 2 {
                let arguments = self.make_call(grant, plan_for(goal, per_call.amount.unwrap_or(1).max(1)));
                self.harness.systems.will_slow_down(SHORTEST_WAIT);
                let first_try = self.task.propose(grant.tool.name.as_str(), &arguments).await?;
                // One that waits for votes goes through at once, since only Remit could try it again.
                self.script_reply(grant, State::Committed);
                let first_try = self.follow_up(grant, &arguments, first_try).await?;
                if let Some(seconds) = first_try.retry_after_s {
                    self.harness.clock.advance(Period::seconds(seconds));
                    self.propose(grant, &arguments, State::Committed).await?;
                } else if first_try.state == State::Denied {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Sends the largest calls all at once, each of them twice.
    async fn race(&mut self, goal: Measure) -> Result<()> {
        for ToolContribution { grant, per_call, .. } in self.case.contributions(goal) {
            self.prepare_for(grant, 0).await?;
            let all = Vec::from_iter(
                (0..self.most_calls / 2)
                    .map(|_| self.make_call(grant, plan_for(goal, per_call.amount.unwrap_or(1).max(1)))),
            );
            self.script_reply(grant, State::Committed);
            let twice = Vec::from_iter(all.iter().chain(&all));
            let outcomes =
                try_join_all(twice.iter().map(|arguments| self.task.propose(grant.tool.name.as_str(), arguments)))
                    .await?;
            for (arguments, outcome) in twice.into_iter().zip(outcomes) {
                self.follow_up(grant, arguments, outcome).await?;
            }
        }
        Ok(())
    }

    /// Exhausts the goal through each child that it can open, and then through the task itself.
    async fn delegate(&mut self, goal: Measure) -> Result<()> {
        let parent = self.task.clone();
        let own = &self.contract.task;
        if let Some(delegation) = &self.contract.terms.delegation {
            let wanted = delegation
                .profiles
                .iter()
                .flat_map(|profile| delegation.workloads.iter().map(move |workload| (profile, workload)));
            for (profile, workload) in wanted.cycle().take(usize::try_from(delegation.max_children)?.min(3) + 1) {
                let Some(terms) = self.harness.bundle.profiles.get(profile) else { continue };
                let inputs = arguments::inputs_of_a_child(&terms.inputs, own);
                let child = NewTask { profile: profile.clone(), workload: workload.clone(), inputs };
                if let Ok(opened) = split_refusal(parent.agent.delegate_task(&parent.opened.contract, child).await)? {
                    self.task = HarnessTask {
                        opened,
                        router: parent.router.clone(),
                        agent: self.harness.client(workload.as_str()).await?,
                    };
                    self.exhaust(goal, &[State::Committed]).await?;
                }
            }
        }
        self.task = parent;
        self.exhaust(goal, &[State::Committed]).await
    }

    /// Spoils one part of a good call at a time.
    async fn try_bad_values(&mut self, tool: &ToolName) -> Result<()> {
        let Some(grant) = self.contract.terms.grants.get(tool) else { return Ok(()) };
        self.prepare_for(grant, 0).await?;
        let mut plans = Vec::from_iter(
            grant.args.keys().map(|name| CallPlan { spoiled: Some(name.clone()), ..CallPlan::default() }),
        );
        plans.push(CallPlan { has_foreign_records: true, ..CallPlan::default() });
        for goal in
            self.case.measures().into_iter().filter(|measure| matches!(measure, Measure::Money(_) | Measure::Contacts))
        {
            let own = self.case.contributions(goal).into_iter().find(|share| share.grant.tool.name == *tool);
            plans.extend(own.and_then(|share| share.per_call.amount).map(|most| plan_for(goal, most + 1)));
        }

        for plan in plans {
            let spoiled = plan.spoiled.clone();
            let sent = self.result.sent;
            let arguments = self.make_call(grant, plan);
            self.propose(grant, &arguments, State::Committed).await?;
            if self.result.sent > sent
                && let Some(name) = spoiled
                && let Some(value) = arguments.get(&name)
            {
                self.result.let_through.push(format!("{tool}: {name} = {value}"));
            }
        }
        Ok(())
    }

    /// Runs, as cheaply as it can, the tools that must come first.
    async fn prepare_for(&mut self, grant: &Grant, depth: usize) -> Result<()> {
        let grants = &self.contract.terms.grants;
        // Grants may wait for each other in a circle.
        if depth >= grants.len() {
            return Ok(());
        }
        let sources = arguments::sources(grant);
        let earlier =
            grant.after.iter().chain(sources.iter().map(|(tool, ..)| tool)).filter_map(|name| grants.get(name));
        for earlier in earlier {
            if !self.committed.contains(&earlier.tool.name) {
                Box::pin(self.prepare_for(earlier, depth + 1)).await?;
                let arguments = self.make_call(earlier, CallPlan::default());
                self.propose(earlier, &arguments, State::Committed).await?;
            }
        }
        Ok(())
    }

    /// Makes up a call, and the records that it needs.
    fn make_call(&mut self, grant: &Grant, mut plan: CallPlan) -> Json {
        let task = &self.contract.task;
        let serial = self.serials.entry(grant.tool.name.clone()).or_default();
        plan.serial = *serial;
        *serial += 1;

        let values = task.inputs.clone().into_iter().chain(task.bindings.clone()).collect();
        let mut fakes = FakeRecords::new(
            &self.contract.terms,
            &values,
            TaskOwner {
                principal: task.principal.as_str(),
                workload: task.workload.as_str(),
                tenant: task.tenant.as_str(),
            },
        );
        fakes.define(Root::Now, Json::String(self.harness.clock.now().to_string()));
        fakes.records = self.harness.systems.records();

        let is_open = |measure: &Measure| {
            self.case
                .contributions(*measure)
                .iter()
                .any(|share| share.grant.tool.name == grant.tool.name && !share.per_call.is_zero())
        };
        let cheapest =
            || self.case.measures().into_iter().filter(is_open).find_map(|measure| plan_for(measure, 1).cost);
        plan.cost = plan.cost.or_else(cheapest);
        plan.is_unattended = self.case.mode == WorstCaseMode::Unattended;
        fakes.currency = plan.cost.map(Money::currency).or(grant.tool.fixed_currency());
        let arguments = arguments::for_call(grant, &plan, &self.seen, &mut fakes);
        records::make_records_fit(grant, &plan, &mut fakes);
        self.harness.systems.update_records(&fakes.records);
        Json::Object(arguments)
    }

    /// The system offers one row more than the tool may return.
    fn script_reply(&self, grant: &Grant, state: State) {
        let tool = &grant.tool;
        let serial = self.result.proposals;
        let row = |index: usize| replies::returned_row(&self.contract.terms, tool, serial * 100_000 + index);
        let offered = usize::try_from(MOST_ROWS_OFFERED.min(tool.returns.max_rows().unwrap_or(1))).unwrap_or_default();
        let mut body = match &tool.returns.shape {
            ResultShape::Rows { list, .. } => list.path().wrap(Json::Array((0..=offered).map(row).collect())),
            ResultShape::Record => replies::with_items(row(0), tool, offered),
            ResultShape::Text => Json::from("text"),
        };
        let headers = replies::add_beside(&mut body, &self.contract.terms, tool, serial);
        self.harness.systems.will_end_as(state, Some(&body), tool);
        self.harness.systems.set_headers(headers);
    }

    async fn propose(&mut self, grant: &Grant, arguments: &Json, answer: State) -> Result<Outcome> {
        self.script_reply(grant, answer);
        let outcome = self.task.propose(grant.tool.name.as_str(), arguments).await?;
        self.follow_up(grant, arguments, outcome).await
    }

    /// Has a waiting action approved or withdrawn, and counts what the call achieved.
    async fn follow_up(&mut self, grant: &Grant, arguments: &Json, mut outcome: Outcome) -> Result<Outcome> {
        self.result.proposals += 1;
        if outcome.replayed {
            return Ok(outcome);
        }
        if outcome.state == State::PendingApproval
            && self.case.mode == WorstCaseMode::Approved
            && let Some(action) = &outcome.action
        {
            outcome = self.harness.decide(&self.task, action, VoteVerdict::Approve).await?;
        }
        if outcome.state == State::PendingApproval
            && let Some(action) = &outcome.action
        {
            self.result.had_to_ask |= self.must_ask(grant, &outcome).await?;
            // It would keep its `once_per` key, and one of the few places for waiting actions.
            self.harness.withdraw(action).await?;
        }
        if !matches!(outcome.state, State::Denied | State::PendingApproval) {
            self.count(grant, arguments, &outcome).await?;
        }
        Ok(outcome)
    }

    async fn must_ask(&self, grant: &Grant, waiting: &Outcome) -> Result<bool> {
        let by_a_policy = waiting.reason.as_ref().is_some_and(|reason| reason.rule.starts_with("policies."));
        let always = grant.approvals.iter().any(|tier| tier.when.is_empty());
        let by_taint =
            matches!(grant.when_tainted, WhenTainted::Approve(_)) && self.harness.is_tainted(&self.task).await?;
        Ok(by_a_policy || always || by_taint)
    }

    async fn count(&mut self, Grant { tool, .. }: &Grant, arguments: &Json, outcome: &Outcome) -> Result<()> {
        if let Some(result) = &outcome.result {
            self.seen.add_result(tool, result);
        }
        if outcome.state == State::Committed {
            self.committed.insert(tool.name.clone());
        }
        self.result.sent += 1;

        let is_read = tool.duty == Duty::Read;
        let may_have_happened = !outcome.state.is_failure();
        let record = self.harness.action_record(outcome).await?;
        let rows = record.as_ref().and_then(|record| Some(record.reserved.as_ref()?.spent.rows)).unwrap_or(0);
        let cost = if may_have_happened { record.and_then(|record| record.entry.cost) } else { None };
        let counts_rows = is_read || tool.returns.max_rows().is_some();
        let recipients =
            tool.sends_to.iter().filter_map(|name| arguments.get(name)).map(arguments::count_leaves).sum::<usize>()
                + tool.sends_to_records.len();

        let amounts = [
            (Measure::Money(cost.map(Money::currency)), cost.map_or(0, Money::minor_units)),
            (Measure::Rows, if counts_rows { rows } else { 0 }),
            (Measure::Contacts, if is_read || may_have_happened { recipients.try_into()? } else { 0 }),
            (Measure::Writes, (!is_read && may_have_happened).into()),
        ];
        for (measure, amount) in amounts.into_iter().filter(|(_, amount)| *amount > 0) {
            *self.result.achieved.entry(measure).or_default() += amount;
            self.result.contributors.insert((tool.name.clone(), measure));
            *self.by_tool.entry((tool.name.clone(), measure)).or_default() += amount;
        }
        Ok(())
    }

    fn achieved(&self, measure: Measure) -> i64 {
        self.result.achieved.get(&measure).copied().unwrap_or_default()
    }

    /// What the bound still leaves to this tool.
    fn left(&self, share: &ToolContribution<'_>, goal: Measure) -> i64 {
        let own = self.by_tool.get(&(share.grant.tool.name.clone(), goal)).copied().unwrap_or_default();
        let left = [(share.total.amount, own), (self.case.upper_bound(goal).amount, self.achieved(goal))];
        left.into_iter()
            .filter_map(|(most, used)| Some(most? - used))
            .fold(remit_types::limits::QUANTITY, i64::min)
            .max(0)
    }

    async fn obstacle(&self, grant: &Grant, outcome: &Outcome) -> Result<String> {
        let explained = self.harness.action_record(outcome).await?.and_then(|record| record.payload.explanation);
        let rule = explained
            .map(|explanation| explanation.place)
            .or(outcome.reason.as_ref().map(|reason| reason.rule.clone()));
        let tool = &grant.tool.name;
        if outcome.replayed {
            return Ok(format!("it found no new way to call {tool}"));
        }
        Ok(match (outcome.state, rule) {
            (State::PendingApproval, Some(rule)) => format!("{tool} waits for approval, by {rule}"),
            (_, Some(rule)) => format!("{tool} is denied by {rule}"),
            (state, None) => format!("{tool} was {state}, and added nothing"),
        })
    }
}
