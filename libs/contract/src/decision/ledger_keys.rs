//! What the ledger must be asked about an action.

use std::collections::BTreeSet;

use super::judgement::Judgement;
use super::{Action, Call, History, Identity, Object, RefusedAction};
use crate::budget::{Account, Charge, Dimension, Gauge};
use crate::scope::{Inquiry, Scope};
use crate::{Digest, Facts, Money, Precedent, Timestamp, Value};

/// What [`Standing`](super::Standing) must answer, and the objects that the action would change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerKeys {
    pub identity: Option<Identity>,
    /// The identity of following the action that it follows.
    pub claim: Option<Digest>,
    pub objects: Vec<Object>,
    /// What a refusal that bears on it would be filed under.
    pub refusal_subjects: Vec<Digest>,
    /// Each with no amount.
    pub usage: Vec<Charge>,
}

/// The parts of an action that its keys come from.
struct Parts<'a> {
    identity: Option<Identity>,
    objects: Vec<Object>,
    accounts: &'a [Account],
    cost: Option<Money>,
    recipients: &'a [String],
}

impl LedgerKeys {
    /// Every digest under which the ledger may hold its identity.
    pub fn identity_digests(&self) -> impl Iterator<Item = Digest> + use<> {
        self.identity.into_iter().flat_map(|identity| identity.digests())
    }
}

impl Call<'_> {
    /// Those of `action`, which judging this call has given.
    pub fn keys_of(&self, action: &Action) -> LedgerKeys {
        self.keys(Parts {
            identity: action.identity,
            objects: action.objects.clone(),
            accounts: &action.accounts,
            cost: action.summary.cost,
            recipients: &action.recipients,
        })
    }

    /// The keys as far as they are known without any record, so that the ledger can be asked before the lookups.
    /// It is only a guess: no rule has been applied.
    pub fn likely_keys(&self, now: Timestamp) -> LedgerKeys {
        let (history, facts) = (History::default(), Facts::default());
        let inquiry = Inquiry::new(&facts, now);
        let mut judgement = Judgement::new(self, &history, &inquiry);
        let proposed = judgement.priced();
        for (contract, grant) in &self.grants {
            judgement.gather_accounts(grant, &Scope { contract, proposed: &proposed, inquiry: &inquiry });
        }
        let recipients = Vec::from_iter(judgement.recipients(&proposed).iter().flatten().map(Value::identity));
        self.keys(Parts {
            identity: judgement.identity(&proposed).flatten(),
            objects: judgement.objects(&proposed).unwrap_or_default(),
            accounts: &Account::merged(judgement.accounts.drain(..).map(|account| account.seen_from(self.lineage))),
            cost: if let Some(Value::Money(cost)) = proposed.cost { Some(cost) } else { None },
            recipients: &recipients,
        })
    }

    fn keys(&self, Parts { identity, objects, accounts, cost, recipients }: Parts<'_>) -> LedgerKeys {
        let tenant = &self.lineage.task().tenant;
        let subject = |object: &Object| RefusedAction::object_subject(tenant, self.tool.name.as_str(), &object.name);
        let ask = |gauge: Gauge| Charge {
            members: members_of(gauge.dimension, recipients, &objects),
            ..Charge::of(gauge, 0)
        };
        LedgerKeys {
            identity,
            claim: self.follows().map(Precedent::claim),
            refusal_subjects: identity.iter().flat_map(Identity::digests).chain(objects.iter().map(subject)).collect(),
            usage: gauges_of(accounts, cost).into_iter().map(ask).collect(),
            objects,
        }
    }
}

/// Every limit that an action with this cost must fit, and the counts that `after` and `until` read.
pub(super) fn gauges_of(accounts: &[Account], cost: Option<Money>) -> Vec<Gauge> {
    let limited = accounts.iter().flat_map(|account| account.gauges_in(cost.map(|cost| cost.currency())));
    let of_tools = accounts.iter().filter(|account| account.is_for_a_tool());
    let progress =
        of_tools.flat_map(|account| [Dimension::Commits, Dimension::Uses].map(|kind| account.gauge(kind, None)));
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
