//! What the ledger must be asked about an action.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::money::Money;
use remit_types::time::Timestamp;

use super::action::Action;
use super::call::Call;
use super::evaluator::RuleEvaluator;
use super::history::History;
use super::once_key::{Object, OnceKey};
use super::refusal::refusal_subject;
use crate::budget::charge::Charge;
use crate::budget::limit::BudgetLimit;
use crate::budget::scope::BudgetScope;
use crate::language::value::Value;
use crate::task::facts::Facts;
use crate::task::prior_action::PriorAction;
use crate::task::scope::{Evaluation, Scope};
use crate::terms::allowance::Dimension;

/// What [`LedgerState`](super::LedgerState) must answer, and the objects that the action would change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerKeys {
    /// `None` for a read, or if it is not known without a record.
    pub once_key: Option<OnceKey>,
    /// The once key of following the earlier action, if it follows one.
    pub follow_key: Option<Digest>,
    /// What the action would change.
    pub objects: Vec<Object>,
    /// What a refusal that bears on it would be filed under.
    pub refusal_subjects: Vec<Digest>,
    /// Each with no amount.
    pub usage: Vec<Charge>,
}

/// The parts of an action that its keys come from.
struct KeyInputs<'a> {
    once_key: Option<OnceKey>,
    objects: Vec<Object>,
    budgets: &'a [BudgetScope],
    cost: Option<Money>,
    recipients: &'a [String],
}

impl LedgerKeys {
    /// Every digest under which the ledger may hold its once key.
    pub fn once_key_digests(&self) -> impl Iterator<Item = Digest> + use<> {
        self.once_key.into_iter().flat_map(|key| key.digests())
    }
}

impl Call<'_> {
    /// Those of `action`, which judging this call has given.
    pub fn keys_of(&self, action: &Action) -> LedgerKeys {
        self.keys(KeyInputs {
            once_key: action.once_key,
            objects: action.objects.clone(),
            budgets: &action.budgets,
            cost: action.summary.cost,
            recipients: &action.recipients,
        })
    }

    /// The keys as far as they are known without any record, so that the ledger can be asked before the lookups.
    /// It is only a guess: no rule has been applied.
    pub fn likely_keys(&self, now: Timestamp) -> LedgerKeys {
        let history = History::default();
        let facts = Facts::default();
        let evaluation = Evaluation::new(&facts, now);
        let mut evaluator = RuleEvaluator::new(self, &history, &evaluation);
        let proposed = evaluator.price_call();
        for (contract, grant) in &self.grants {
            evaluator.collect_budgets(grant, &Scope { contract, proposed: &proposed, evaluation: &evaluation });
        }
        let recipients = Vec::from_iter(evaluator.recipients(&proposed).iter().flatten().map(Value::canonical_text));
        self.keys(KeyInputs {
            once_key: evaluator.once_key(&proposed).flatten(),
            objects: evaluator.objects(&proposed).unwrap_or_default(),
            budgets: &evaluator.take_budgets(),
            cost: proposed.cost(),
            recipients: &recipients,
        })
    }

    fn keys(&self, KeyInputs { once_key, objects, budgets, cost, recipients }: KeyInputs<'_>) -> LedgerKeys {
        let tenant = &self.lineage.task().tenant;
        let subject = |object: &Object| refusal_subject(tenant, self.tool.name.as_str(), &object.name);
        let ask = |limit: BudgetLimit| Charge {
            members: members_of(limit.dimension, recipients, &objects),
            ..Charge::of(limit, 0)
        };
        LedgerKeys {
            once_key,
            follow_key: self.follows().map(PriorAction::follow_key),
            refusal_subjects: once_key.iter().flat_map(OnceKey::digests).chain(objects.iter().map(subject)).collect(),
            usage: limits_of(budgets, cost).into_iter().map(ask).collect(),
            objects,
        }
    }
}

/// Every limit that an action with this cost must fit, and the counts that `after` and `until` read.
pub(super) fn limits_of(budgets: &[BudgetScope], cost: Option<Money>) -> Vec<BudgetLimit> {
    let limited = budgets.iter().flat_map(|budget| budget.limits_in(cost.map(|cost| cost.currency())));
    let of_tools = budgets.iter().filter(|budget| budget.is_for_a_tool());
    let progress =
        of_tools.flat_map(|budget| [Dimension::Commits, Dimension::Uses].map(|kind| budget.limit(kind, None)));
    limited.chain(progress).collect()
}

/// The distinct things that `dimension` counts.
pub(super) fn members_of(dimension: Dimension, recipients: &[String], objects: &[Object]) -> BTreeSet<Digest> {
    match dimension {
        Dimension::Counterparties => {
            recipients.iter().map(|recipient| Digest::of("counterparty", [recipient])).collect()
        }
        Dimension::Objects => objects.iter().map(|object| object.key).collect(),
        _ => BTreeSet::new(),
    }
}
