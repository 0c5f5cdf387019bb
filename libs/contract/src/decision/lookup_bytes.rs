//! An argument that a rule passes to a lookup has left the task, whether or not the call is then allowed.

use remit_types::outcome::Denial;
use remit_types::time::Timestamp;

use super::admission::saturating_count;
use super::call::Call;
use super::history::History;
use crate::budget::charge::Charge;
use crate::budget::limit::BudgetUsage;
use crate::budget::shortfall::Shortfall;
use crate::task::facts::{FactRequest, Facts};
use crate::task::scope::Evaluation;
use crate::terms::lookup::RecordLocation;

impl Call<'_> {
    /// The size of the lookups so far, and of those that the rules ask for next, as far as they hold an argument.
    pub fn lookup_bytes(&self, history: &History, facts: &Facts, now: Timestamp) -> i64 {
        let evaluation = Evaluation::new(facts, now);
        // Only what it asked for matters here, not what it decided.
        drop(self.judge_with(history, &evaluation));
        let size = |fact: &FactRequest| match fact {
            // Each page's request holds the argument again.
            FactRequest::Record { request, location: Some(RecordLocation::List { next: Some(next), .. }), .. } => {
                request.size_bytes().saturating_mul(next.max_pages as usize)
            }
            FactRequest::Record { request, .. } => request.size_bytes(),
            FactRequest::RealPath(_) => 0,
        };
        saturating_count(evaluation.requests_with_arguments().iter().map(size).sum())
    }
}

impl Charge {
    /// Denies it unless its amount fits in what is left.
    pub fn require_room(&self, usage: &BudgetUsage) -> Result<(), Denial> {
        if usage.left_of(&self.budget_limit).is_some_and(|left| self.amount > left) {
            let limit = self.budget_limit.clone();
            let shortfall =
                Shortfall { limit, needed: self.amount, needed_alone: self.amount, depends_on_arguments: true };
            return Err(shortfall.denial(&[], usage));
        }
        Ok(())
    }
}
