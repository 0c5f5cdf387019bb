//! The checks that a block can hold, and what each allows.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::money::Money;
use remit_types::names::{ActionId, SystemName, ToolName, WorkloadId};
use remit_types::time::Timestamp;

/// What the executor is about to do, as it has worked that out for itself. A token's checks test these facts.
#[derive(Clone, Debug)]
pub struct RequestFacts<'a> {
    /// The workload that proposed the action.
    pub workload: &'a WorkloadId,
    /// The id of the proposal.
    pub action: &'a ActionId,
    /// The digest of the proposal as the agent sent it.
    pub proposal: Digest,
    /// The fingerprint of the tool and its canonical arguments.
    pub call: Digest,
    /// The digest of the action that the executor's own decision gave.
    pub action_digest: Digest,
    /// What that action costs, if its tool has a cost.
    pub cost: Option<Money>,
    /// The system that it goes to.
    pub audience: &'a SystemName,
    /// The tool that it calls.
    pub tool: &'a ToolName,
    /// Its OAuth scopes, with a space between them.
    pub scope: String,
    /// The executor's own SPIFFE ID.
    pub executor: &'a WorkloadId,
    /// The ledger's time.
    pub now: Timestamp,
}

/// One check, beside the Datalog that stands for it in a token. A token with any other does not verify.
#[derive(Clone, Copy, Debug)]
pub(super) enum TokenCheck<'a> {
    /// `check if request_workload(…)`
    Workload(&'a WorkloadId),
    /// `check if request_action(…)`
    Action(&'a ActionId),
    /// `check if request_proposal(…)`
    Proposal(Digest),
    /// `check if request_call(…)`
    Call(Digest),
    /// `check if request_digest(…)`
    ActionDigest(Digest),
    /// `check if request_audience(…)`
    Audience(&'a SystemName),
    /// `check if request_tool(…)`
    Tool(&'a ToolName),
    /// `check if request_scope(…)`
    Scope(&'a str),
    /// `check if request_executor(…)`
    Executor(&'a WorkloadId),
    /// `check if request_bytes(…)`
    RequestBytes(Digest),
    /// `check if request_tool($tool), {…}.contains($tool)`
    ToolIn(&'a BTreeSet<ToolName>),
    /// `check if request_cost(CURRENCY, $minor_units), $minor_units <= …`
    CostAtMost(Option<Money>),
    /// `check if now_ms($now), $now < …`
    Before(Timestamp),
}

impl TokenCheck<'_> {
    pub(super) fn allows(&self, request: &RequestFacts<'_>) -> bool {
        match *self {
            Self::Workload(workload) => request.workload == workload,
            Self::Action(action) => request.action == action,
            Self::Proposal(digest) => request.proposal == digest,
            Self::Call(digest) => request.call == digest,
            Self::ActionDigest(digest) => request.action_digest == digest,
            Self::Audience(system) => request.audience == system,
            Self::Tool(tool) => request.tool == tool,
            Self::Scope(scope) => request.scope == scope,
            Self::Executor(executor) => request.executor == executor,
            // A permit is for a guard. To the executor, a token that already has one is spent.
            Self::RequestBytes(_) => false,
            Self::ToolIn(tools) => tools.contains(request.tool),
            Self::CostAtMost(ceiling) => {
                let (currency, minor_units) = cost_terms(request.cost);
                let (ceiling_currency, max_minor_units) = cost_terms(ceiling);
                currency == ceiling_currency && minor_units <= max_minor_units
            }
            Self::Before(end) => request.now < end,
        }
    }
}

/// An action with no cost has the empty currency.
pub(super) fn cost_terms(cost: Option<Money>) -> (String, i64) {
    cost.map(|cost| (cost.currency().to_string(), cost.minor_units())).unwrap_or_default()
}
