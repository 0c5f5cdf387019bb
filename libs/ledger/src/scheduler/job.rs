//! One decision, with the caller that waits for its answer.

use std::fmt;

use tokio::sync::oneshot;

use crate::error::{LedgerError, Result};
use crate::transaction::Transaction;
use crate::transaction::plan::Plan;

/// A decision of any type, so that one queue can hold them all.
pub(super) struct DecisionJob {
    pub(super) plan: Plan,
    /// A transaction that it shared could not be written, and it may have been the cause.
    pub(super) must_run_alone: bool,
    decision: Box<dyn ErasedDecision>,
}

/// A decision and its caller, with their types erased.
trait ErasedDecision: Send {
    /// Keeps the result for later. Returns whether it succeeded.
    fn run(&mut self, transaction: &mut Transaction<'_>) -> bool;
    fn answer(self: Box<Self>, committed: Result<()>);
    fn is_abandoned(&self) -> bool;
}

struct TypedDecision<F, T, E> {
    decide: F,
    decided: Result<T, E>,
    caller: oneshot::Sender<Result<T, E>>,
}

impl DecisionJob {
    pub(super) fn new<T, E>(
        plan: Plan,
        decide: impl Fn(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> (Self, oneshot::Receiver<Result<T, E>>)
    where
        T: Send + 'static,
        E: From<LedgerError> + Send + 'static,
    {
        let (caller, answer) = oneshot::channel();
        let decision = TypedDecision { decide, decided: Err(LedgerError::Incomplete.into()), caller };
        (Self { plan, must_run_alone: false, decision: Box::new(decision) }, answer)
    }

    /// Returns whether its changes are to be kept.
    pub(super) fn decide(&mut self, transaction: &mut Transaction<'_>) -> bool {
        self.decision.run(transaction)
    }

    /// Gives the caller what was last decided. Even a refusal waits for the commit, since it may rest on the changes
    /// of an earlier decision.
    pub(super) fn succeed(self) {
        self.decision.answer(Ok(()));
    }

    pub(super) fn fail(self, error: LedgerError) {
        self.decision.answer(Err(error));
    }

    /// Whether its caller has stopped waiting.
    pub(super) fn is_abandoned(&self) -> bool {
        self.decision.is_abandoned()
    }
}

impl<F, T, E> ErasedDecision for TypedDecision<F, T, E>
where
    F: Fn(&mut Transaction<'_>) -> Result<T, E> + Send,
    T: Send,
    E: From<LedgerError> + Send,
{
    fn run(&mut self, transaction: &mut Transaction<'_>) -> bool {
        self.decided = (self.decide)(transaction);
        self.decided.is_ok()
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        drop(self.caller.send(committed.map_err(E::from).and(self.decided)));
    }

    fn is_abandoned(&self) -> bool {
        self.caller.is_closed()
    }
}

impl fmt::Debug for DecisionJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DecisionJob").field("plan", &self.plan).finish_non_exhaustive()
    }
}
