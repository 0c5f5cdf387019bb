//! An argument that a rule passes to a lookup has left the task, whether or not the call is then allowed.

use super::admission::{count, exhausted};
use super::{Call, History};
use crate::budget::{Charge, Usage};
use crate::scope::Inquiry;
use crate::{Denial, Facts, Question, Timestamp};

impl Call<'_> {
    /// The size of the lookups so far, and of those that the rules ask for next, as far as they hold an argument.
    pub fn lookup_bytes(&self, history: &History, facts: &Facts, now: Timestamp) -> i64 {
        let inquiry = Inquiry::new(facts, now);
        drop(self.judge_with(history, &inquiry));
        let size = |question: &Question| match question {
            Question::Record { request, .. } => request.size_bytes(),
            Question::RealPath(_) => 0,
        };
        count(inquiry.questions_with_arguments().iter().map(size).sum())
    }
}

impl Charge {
    /// Denies it unless its amount fits in what is left.
    pub fn require_room(&self, usage: &Usage) -> Result<(), Denial> {
        if usage.left(&self.gauge).is_some_and(|left| self.amount > left) {
            return Err(exhausted(&self.gauge, self.amount, usage));
        }
        Ok(())
    }
}
