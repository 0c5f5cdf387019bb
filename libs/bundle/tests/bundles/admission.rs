//! What an action asks of its budgets, and what of that stays spent.

use remit_contract::budget::charge::{ActualUsage, Charge, Exposure};
use remit_contract::budget::limit::BudgetUsage;
use remit_contract::decision::{AdmissionPhase, Proposal};
use remit_contract::terms::allowance::Dimension;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::State;

use crate::support::one_tool::TestTask;

const READ: &str = "duty: read, effects: null, reversible: null, object: null, once_per: null, call: {get: /it}";

/// What a call with no arguments would reserve of `dimension`.
fn charge(task: &TestTask, dimension: Dimension) -> Option<Charge> {
    let charges = task.propose("").unwrap().admit(&task.ledger_state, AdmissionPhase::Run).unwrap().charges;
    charges.into_iter().find(|charge| charge.budget_limit.dimension == dimension)
}

fn with_budget(tool: &str, budget: &str) -> TestTask {
    TestTask::open(&format!("grant: {{budget: {{{budget}}}}}, {tool}"), &[], "")
}

#[test]
fn a_budget_for_retries_takes_the_place_of_the_default() {
    for place in ["grant", "profile"] {
        let mut task = TestTask::open(&format!("{place}: {{budget: {{retries: 3}}}}"), &[], "");
        assert_eq!(charge(&task, Dimension::Retries), None);
        task.ledger_state.failed_attempts = 3;
        let retry = charge(&task, Dimension::Retries).unwrap();
        assert_eq!(retry.settled(State::Rejected, ActualUsage::default()).amount, 1);

        let action = task.propose("").unwrap();
        task.ledger_state.usage.used.insert(retry.budget_limit.counter, 3);
        assert!(action.admit(&task.ledger_state, AdmissionPhase::Run).unwrap_err().is_after_failures);
    }
    let mut task = TestTask::open("", &[], "");
    task.ledger_state.failed_attempts = 2;
    task.assert_decides(&[("", "it.budget.retries")]);
}

#[test]
fn only_compensating_spends_compensations() {
    with_budget("", "compensations: 0").assert_decides(&[("", "allowed")]);
    with_budget("duty: compensate", "compensations: 0").assert_decides(&[("", "it.budget.compensations")]);
}

#[test]
fn a_money_limit_of_zero_allows_no_call_at_all() {
    for (budget, expected) in
        [("sum_amount: 0 GBP", "it.budget.sum_amount"), ("sum_amount: 1 GBP, objects: 0", "allowed")]
    {
        let sketch = format!("args: {{id: id}}, currency: GBP, grant: {{cost: order(id).total, budget: {{{budget}}}}}");
        TestTask::open(&sketch, &[], "free: {total: 0}").assert_decides(&[("id: free", expected)]);
    }
}

#[test]
fn a_reads_record_is_one_row_and_a_writes_is_none() {
    let returns = "returns: {fields: [id]}";
    assert_eq!(charge(&with_budget(returns, "rows: 5"), Dimension::Rows), None);
    let row = charge(&with_budget(&format!("{READ}, {returns}"), "rows: 5"), Dimension::Rows).unwrap();
    assert_eq!(row.amount, 1);
    assert_eq!(row.settled(State::Committed, ActualUsage::default()).amount, 0);
}

#[test]
fn time_is_metered_in_milliseconds_and_shown_in_seconds() {
    let budget_limit = charge(&with_budget("", "compute_s: 90"), Dimension::ComputeS).unwrap().budget_limit;
    assert_eq!((budget_limit.limit, budget_limit.format_amount(1_500).as_str()), (Some(90_000), "1.5"));
}

#[test]
fn bytes_stay_spent_only_if_they_left() {
    let sent = charge(&with_budget("", "bytes_sent: 50"), Dimension::BytesSent).unwrap();
    let kept =
        |exposure| sent.settled(State::FailedBeforeEffect, ActualUsage { exposure, ..ActualUsage::default() }).amount;
    assert_eq!([Exposure::Unsent, Exposure::System].map(kept), [0, 3]);
}

#[test]
fn the_last_of_a_budget_can_be_spent() {
    let budget_limit = charge(&with_budget("", "bytes_sent: 50"), Dimension::BytesSent).unwrap().budget_limit;
    let fits = |amount| Charge::of(budget_limit.clone(), amount).require_room(&BudgetUsage::default()).is_ok();
    assert_eq!([50, 51].map(fits), [true, false]);
}

#[test]
fn a_proposal_may_reach_each_limit_and_not_pass_it() {
    let most = [limits::NAME_BYTES, limits::ARGUMENTS_BYTES, limits::WHY_BYTES];
    let refusal = |sizes: [usize; 3]| {
        let [tool, arguments, why] = sizes.map(|bytes| " ".repeat(bytes));
        Proposal { id: ActionId::from_serial(1), tool, arguments, why }
            .check_size()
            .err()
            .map(|denial| denial.reason.rule)
    };
    assert_eq!(refusal(most), None);
    for (part, name) in ["tool", "args", "why"].into_iter().enumerate() {
        let mut sizes = most;
        sizes[part] += 1;
        assert_eq!(refusal(sizes).as_deref(), Some(name));
    }
}
