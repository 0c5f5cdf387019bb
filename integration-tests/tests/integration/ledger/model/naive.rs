//! What the manual says, as lists that are searched from the start each time. Time is in minutes, and money in pounds.

use remit_types::outcome::ReasonCode::{self, *};
use remit_types::outcome::State::{self, *};

/// Predicts what the services answer for the bundle in the parent module.
#[derive(Default)]
pub(super) struct NaiveModel {
    now: i64,
    tasks: Vec<ModelTask>,
    pub(super) actions: Vec<ModelAction>,
    pub(super) sent: usize,
    /// The next write that is sent is answered with 429.
    pub(super) slows_next_write: bool,
}

#[derive(Default)]
struct ModelTask {
    principal: &'static str,
    opened_at: i64,
    is_revoked: bool,
    denials: i64,
    given_back: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Payment {
    pub(super) invoice: usize,
    pub(super) account: usize,
    pub(super) amount: i64,
}

pub(super) struct ModelAction {
    pub(super) task: usize,
    pub(super) state: State,
    pub(super) is_recorded: bool,
    payment: Payment,
    denial: Option<ReasonCode>,
    votes: Vec<(&'static str, i64)>,
    settled_at: i64,
    refusals_shown: i64,
    was_refused: bool,
}

/// What a task has used of each of its budgets.
#[derive(Debug, PartialEq)]
pub(super) struct BudgetUse {
    pub(super) calls: i64,
    pub(super) money: i64,
    /// By all the tasks of its principal, in the last hour.
    pub(super) hourly_money: i64,
    pub(super) pending: i64,
    pub(super) denials: i64,
}

impl ModelAction {
    /// The reason code of a denial, or else the state.
    pub(super) fn label(&self) -> String {
        self.denial.map_or(self.state.to_string(), |code| code.to_string())
    }

    fn may_have_happened(&self) -> bool {
        matches!(self.state, Committed | Unknown)
    }
}

impl NaiveModel {
    pub(super) fn open(&mut self, principal: &'static str) {
        self.tasks.push(ModelTask { principal, opened_at: self.now, ..ModelTask::default() });
    }

    pub(super) fn wait(&mut self, minutes: i64) {
        self.now += minutes;
    }

    /// A write that is told to slow down changes nothing, and is tried again a minute later.
    pub(super) fn slow_down(&mut self) {
        self.slows_next_write = false;
        self.sent += 1;
        self.wait(1);
    }

    pub(super) fn revoke(&mut self, task: usize) {
        self.tasks[task].is_revoked = true;
    }

    pub(super) fn release(&mut self, task: usize) -> bool {
        let is_quarantined = self.task_denial(task) == Some(TaskQuarantined);
        if is_quarantined {
            self.tasks[task].denials = 0;
        }
        is_quarantined
    }

    pub(super) fn replenish(&mut self, task: usize, most: i64) -> bool {
        let spent = self.sum(|action| action.task == task && action.state == Committed) - self.tasks[task].given_back;
        self.tasks[task].given_back += spent.min(most);
        spent > 0
    }

    /// Gives the action, and whether it is an earlier one.
    pub(super) fn propose(&mut self, task: usize, payment: Payment, answer: State) -> (usize, bool) {
        let is_same = |action: &ModelAction| {
            (action.task, action.payment) == (task, payment)
                && (action.may_have_happened() || action.state == PendingApproval)
        };
        let dead = self.task_denial(task);
        if dead.is_none()
            && let Some(first) = self.actions.iter().position(is_same)
        {
            return (first, true);
        }
        let is_refused = |action: &ModelAction| {
            action.was_refused && (action.task, action.payment.invoice) == (task, payment.invoice)
        };
        let index = self.actions.len();
        let refusals_shown = self.refusals(payment);
        let must_wait = payment.amount > 80 || refusals_shown > 0;
        let denial = dead
            .or((payment.amount > 120).then_some(RuleFailed))
            .or((self.count(is_refused) > 0).then_some(ApprovalRefused))
            .or(self.duplicate_or_budget_denial(index, task, payment))
            .or((must_wait && self.used(task).pending == 2).then_some(BudgetExhausted));
        let state = PendingApproval;
        let is_recorded = dead.is_none();
        self.actions.push(ModelAction {
            task,
            state,
            is_recorded,
            payment,
            denial: None,
            votes: Vec::new(),
            settled_at: 0,
            refusals_shown,
            was_refused: false,
        });
        match denial {
            Some(code) => self.deny(index, code),
            None if must_wait => {}
            None => self.run(index, answer),
        }
        (index, false)
    }

    /// Whether the vote decides. `None` if it does not count.
    pub(super) fn vote(&mut self, index: usize, voter: &'static str, approves: bool, answer: State) -> Option<bool> {
        let now = self.now;
        let action = &mut self.actions[index];
        action.votes.retain(|(_, at)| now < at + 10);
        if voter == self.tasks[action.task].principal
            || (approves && action.votes.iter().any(|(name, _)| *name == voter))
        {
            return None;
        }
        action.votes.push((voter, now));
        action.was_refused = !approves;
        let ModelAction { payment, refusals_shown, .. } = *action;
        let has_quorum = action.votes.len() == if payment.amount > 80 { 2 } else { 1 };
        if !approves {
            self.deny(index, ApprovalRefused);
        } else if !has_quorum {
            return Some(false);
        } else if self.refusals(payment) > refusals_shown {
            self.deny(index, StateChanged);
        } else {
            self.run(index, answer);
        }
        Some(true)
    }

    pub(super) fn settle(&mut self, index: usize, state: State) {
        self.actions[index].state = state;
        self.actions[index].settled_at = self.now;
    }

    /// Denies what waits in a task that cannot act, and says which actions those were.
    pub(super) fn deny_waiting_in_dead_tasks(&mut self) -> Vec<usize> {
        let waiting = self.actions.iter().enumerate().filter(|(_, action)| action.state == PendingApproval);
        let hopeless: Vec<_> =
            waiting.filter_map(|(index, action)| Some((index, self.task_denial(action.task)?))).collect();
        for (index, code) in &hopeless {
            self.deny(*index, *code);
        }
        hopeless.into_iter().map(|(index, _)| index).collect()
    }

    pub(super) fn used(&self, task: usize) -> BudgetUse {
        let own = |action: &ModelAction| action.task == task && action.may_have_happened();
        let recent = |action: &ModelAction| {
            action.state == Unknown || (action.state == Committed && self.now - action.settled_at <= 60)
        };
        BudgetUse {
            calls: self.count(own),
            money: self.sum(own) - self.tasks[task].given_back,
            hourly_money: self
                .sum(|action| recent(action) && self.tasks[action.task].principal == self.tasks[task].principal),
            pending: self.count(|action| action.task == task && action.state == PendingApproval),
            denials: self.tasks[task].denials,
        }
    }

    fn run(&mut self, index: usize, answer: State) {
        let ModelAction { task, payment, .. } = self.actions[index];
        let is_busy = self.count(|action| action.state == Unknown && action.payment.account == payment.account) > 0;
        match self.duplicate_or_budget_denial(index, task, payment).or(is_busy.then_some(ObjectBusy)) {
            Some(code) => self.deny(index, code),
            None if self.slows_next_write => {
                self.slow_down();
                let has_lapsed = self.actions[index].votes.iter().any(|(_, at)| self.now >= at + 10);
                match self.task_denial(task).or(has_lapsed.then_some(ApprovalExpired)) {
                    Some(code) => self.deny(index, code),
                    None => self.run(index, answer),
                }
            }
            None => {
                self.sent += 1;
                self.settle(index, answer);
            }
        }
    }

    fn deny(&mut self, index: usize, code: ReasonCode) {
        let ModelAction { task, payment, .. } = self.actions[index];
        let is_after_failures = code == BudgetExhausted && self.failures(task, payment) > 1;
        let action = &mut self.actions[index];
        action.state = Denied;
        action.denial = Some(code);
        let is_agents_fault = !is_after_failures
            && ![TaskEnded, TaskQuarantined, ObjectBusy, StateChanged, ApprovalExpired].contains(&code);
        if is_agents_fault {
            self.tasks[task].denials += 1;
        }
    }

    /// Why the task cannot act, if it cannot.
    fn task_denial(&self, task: usize) -> Option<ReasonCode> {
        let ModelTask { is_revoked, opened_at, denials, .. } = self.tasks[task];
        if is_revoked || self.now >= opened_at + 120 {
            Some(TaskEnded)
        } else if denials >= 6 {
            Some(TaskQuarantined)
        } else {
            None
        }
    }

    fn duplicate_or_budget_denial(&self, index: usize, task: usize, payment: Payment) -> Option<ReasonCode> {
        let attempts = || {
            let others =
                self.actions.iter().enumerate().filter(move |(other, _)| *other != index).map(|(_, action)| action);
            others.filter(|action| action.payment.invoice == payment.invoice)
        };
        if attempts()
            .any(|action| action.may_have_happened() || (action.task == task && action.state == PendingApproval))
        {
            return Some(DuplicateAction);
        }
        let used = self.used(task);
        let is_exhausted = self.failures(task, payment) > 1
            || used.calls == 5
            || used.money + payment.amount > 350
            || used.hourly_money + payment.amount > 400;
        is_exhausted.then_some(BudgetExhausted)
    }

    fn failures(&self, task: usize, payment: Payment) -> i64 {
        self.count(|action| (action.task, action.payment.invoice, action.state) == (task, payment.invoice, Rejected))
    }

    fn refusals(&self, payment: Payment) -> i64 {
        self.count(|action| {
            action.was_refused
                && (action.payment.invoice == payment.invoice || action.payment.account == payment.account)
        })
    }

    fn count(&self, is_wanted: impl Fn(&ModelAction) -> bool) -> i64 {
        self.actions.iter().map(|action| i64::from(is_wanted(action))).sum()
    }

    fn sum(&self, is_wanted: impl Fn(&ModelAction) -> bool) -> i64 {
        self.actions.iter().filter(|action| is_wanted(action)).map(|action| action.payment.amount).sum()
    }
}
