//! Meters: the counters in the ledger, and what an action does to them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Allowance, Dimension};
use crate::decision::spelling::Spelling;
use crate::scope::{Inquiry, Proposed, Scope};
use crate::{
    BudgetName, Catalog, Currency, Digest, Facts, Lineage, Money, Period, Reference, Root, SharedBudget, State, Task,
    Tenant, Timestamp, ToolName,
};

/// The name of one counter in the ledger.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Meter(pub String);

/// One budget that an action must fit: a tool's, a task's, or a shared one.
#[derive(Clone, Debug)]
pub struct Account {
    key: String,
    /// Where a bundle sets it, such as `refund_charge.budget`.
    place: String,
    allowance: Allowance,
    /// Set for a shared budget.
    window: Option<Period>,
    is_for_a_tool: bool,
}

/// One dimension of one account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gauge {
    pub meter: Meter,
    pub place: String,
    pub dimension: Dimension,
    pub currency: Option<Currency>,
    pub limit: Option<i64>,
    pub window: Option<Period>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub gauge: Gauge,
    pub amount: i64,
    /// In a dimension that counts distinct things, the things. The ledger works out how many are new.
    pub members: BTreeSet<Digest>,
}

/// What the ledger says of some gauges, now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub used: BTreeMap<Meter, i64>,
    /// Of the members asked about, those that are already counted.
    pub counted: BTreeSet<(Meter, Digest)>,
}

/// What a call turned out to use.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub rows: i64,
    pub bytes_read: i64,
    pub time: Period,
    pub exposure: Exposure,
}

/// How far a request's data may have gone, though it had no effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exposure {
    #[default]
    Unsent,
    System,
    /// A read reaches whoever it names, whatever they then answer.
    Recipients,
}

/// A gauge as people read it, in its own unit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub budget: String,
    pub used: String,
    pub left: String,
}

impl Account {
    pub fn of_task(task: &Task) -> Self {
        Self {
            key: task.id.to_string(),
            place: "budget".to_owned(),
            allowance: task.budget.clone(),
            window: None,
            is_for_a_tool: false,
        }
    }

    pub(crate) fn of_tool(task: &Task, tool: &ToolName) -> Option<Self> {
        let allowance = task.tool_budgets.get(tool)?.clone();
        Some(Self {
            key: format!("{}/{tool}", task.id),
            place: format!("{tool}.budget"),
            allowance,
            window: None,
            is_for_a_tool: true,
        })
    }

    /// The current bundle may lower a shared budget or lengthen its window, and do nothing else to it.
    pub(crate) fn shared(budget: &SharedBudget, scope: &Scope<'_>, catalog: Option<&Catalog>) -> Option<Self> {
        let values = budget.per.iter().map(|it| Some(scope.value(it).ok()?.identity())).collect::<Option<_>>()?;
        let values = budget.canonical_per(values);
        let (mut window, mut allowance) = (budget.window, budget.allowance.clone());
        if let Some(current) = catalog.and_then(|catalog| catalog.budgets.get(&budget.name)) {
            (window, allowance) = (window.max(current.window), allowance.narrowed(&current.allowance));
        }
        Some(Self::of_share(&budget.name, &scope.contract.task.tenant, &values, window, allowance))
    }

    /// The share of one tenant, and one value for each of the budget's `per`.
    pub fn of_share(name: &BudgetName, tenant: &Tenant, per: &[String], window: Period, allowance: Allowance) -> Self {
        // So that `Ana` does not get a second allowance as `ana`.
        let parts = [tenant.to_string(), name.to_string()].into_iter().chain(per.iter().map(|it| it.to_lowercase()));
        let (key, place) = (format!("shared/{}", Digest::of("budget", parts)), format!("budgets.{name}"));
        Self { key, place, allowance, window: Some(window), is_for_a_tool: false }
    }

    /// The accounts of a task and its ancestors that can be named without a proposal, for one tool or for all.
    fn of_lineage(lineage: &Lineage, tool: Option<&str>, catalog: &Catalog) -> Vec<Self> {
        let facts = Facts::default();
        let inquiry = Inquiry::new(&facts, Timestamp::from_millis(0));
        let granted = &lineage.own().terms.grants;
        let wanted = match tool {
            Some(tool) => Vec::from_iter(granted.get_key_value(tool).map(|(name, _)| name)),
            None => Vec::from_iter(granted.keys()),
        };
        let mut accounts = Vec::new();
        for contract in lineage.contracts() {
            let scope = Scope { contract, proposed: &Proposed::default(), inquiry: &inquiry };
            accounts.push(Self::of_task(&contract.task).seen_from(lineage));
            for (name, grant) in wanted.iter().filter_map(|name| contract.terms.grants.get_key_value(*name)) {
                accounts.extend(Self::of_tool(&contract.task, name).map(|account| account.seen_from(lineage)));
                accounts.extend(grant.draws_on.iter().filter_map(|budget| Self::shared(budget, &scope, Some(catalog))));
            }
        }
        Self::merged(accounts)
    }

    /// Each limit in those accounts.
    pub fn gauges_of(lineage: &Lineage, tool: Option<&str>, catalog: &Catalog) -> Vec<Gauge> {
        Self::of_lineage(lineage, tool, catalog).iter().flat_map(Self::gauges).collect()
    }

    /// The limits on `bytes_sent` that apply to the inputs that a task gives a child, for its lookups.
    pub fn delegation_gauges(parent: &Lineage) -> Vec<Gauge> {
        let accounts = parent.contracts().map(|contract| Self::of_task(&contract.task).seen_from(parent));
        let gauges = accounts.map(|account| account.gauge(Dimension::BytesSent, None));
        gauges.filter(|gauge| gauge.limit.is_some()).collect()
    }

    /// Counts what `task` has paid for the lookups of one call or delegation, which `request` is the digest of.
    pub fn paid_for_lookups(task: &Task, request: Digest) -> Gauge {
        let key = format!("{}/{request}", task.id);
        let account = Self {
            key,
            place: "lookups".to_owned(),
            allowance: Allowance::default(),
            window: None,
            is_for_a_tool: false,
        };
        account.gauge(Dimension::BytesSent, None)
    }

    /// The limits on `bytes_sent` that apply to what the rules of `tool` pass to lookups.
    pub fn lookup_gauges(lineage: &Lineage, tool: &str, catalog: &Catalog) -> Vec<Gauge> {
        let accounts = Self::of_lineage(lineage, Some(tool), catalog);
        let gauges = accounts.iter().map(|account| account.gauge(Dimension::BytesSent, None));
        gauges.filter(|gauge| gauge.limit.is_some()).collect()
    }

    /// What a denial of `tool` costs.
    pub fn denial_charges(lineage: &Lineage, tool: &str, catalog: &Catalog) -> Vec<Charge> {
        let gauges =
            Self::of_lineage(lineage, Some(tool), catalog).into_iter().map(|it| it.gauge(Dimension::Denials, None));
        gauges.filter(|gauge| gauge.limit.is_some()).map(|gauge| Charge::of(gauge, 1)).collect()
    }

    /// Puts the profile's name before an ancestor's account, which would otherwise read as the task's own.
    pub(crate) fn seen_from(mut self, lineage: &Lineage) -> Self {
        if let Some(ancestor) = lineage.contracts().skip(1).find(|it| self.key.starts_with(it.task.id.as_str())) {
            self.place = format!("{}/{}", ancestor.terms.profile, self.place);
        }
        self
    }

    /// A shared budget that several grants or ancestors draw on is charged once, at its tightest.
    pub(crate) fn merged(accounts: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for account in accounts {
            match merged.iter_mut().find(|known| known.key == account.key) {
                Some(known) => {
                    known.allowance = account.allowance.narrowed(&known.allowance);
                    known.window = known.window.max(account.window);
                }
                None => merged.push(account),
            }
        }
        merged
    }

    pub(crate) fn is_for_a_tool(&self) -> bool {
        self.is_for_a_tool
    }

    pub fn gauge(&self, dimension: Dimension, currency: Option<Currency>) -> Gauge {
        let suffix = currency.map(|currency| format!("/{currency}")).unwrap_or_default();
        Gauge {
            meter: Meter(format!("{}:{dimension}{suffix}", self.key)),
            place: format!("{}.{dimension}", self.place),
            dimension,
            currency,
            limit: self.allowance.limit(dimension, currency),
            window: self.window,
        }
    }

    /// Every gauge that has a limit.
    pub fn gauges(&self) -> Vec<Gauge> {
        self.gauges_in(self.allowance.currencies())
    }

    pub(crate) fn gauges_in(&self, currencies: impl IntoIterator<Item = Currency>) -> Vec<Gauge> {
        let counts = self.allowance.counted().map(|dimension| self.gauge(dimension, None));
        let money = currencies.into_iter().map(|currency| self.gauge(Dimension::SumAmount, Some(currency)));
        let mut gauges: Vec<_> = counts.chain(money).filter(|gauge| gauge.limit.is_some()).collect();
        gauges.sort_by_key(|gauge| gauge.dimension);
        gauges
    }
}

impl SharedBudget {
    /// Where the model writes a value of `per`, another spelling of a UUID must not get it another allowance.
    pub fn canonical_per(&self, values: Vec<String>) -> Vec<String> {
        let spell = |(value, reference): (String, &Reference)| match reference.root {
            Root::Argument(_) => Spelling::CANONICAL.of_text(&value),
            _ => value,
        };
        values.into_iter().zip(&self.per).map(spell).collect()
    }
}

impl Gauge {
    /// The shared budget that it is a limit of. `None` if it is a task's own.
    pub fn shared_budget(&self) -> Option<BudgetName> {
        self.window?;
        self.place.strip_prefix("budgets.")?.rsplit_once('.')?.0.parse().ok()
    }

    /// `None` if it has no limit.
    pub fn reading(&self, usage: &Usage) -> Option<Reading> {
        Some(Reading {
            budget: self.place.clone(),
            used: self.show(usage.of(self)),
            left: self.show(usage.left(self)?),
        })
    }

    /// An amount as users write it. `None` if it is not in this gauge's unit.
    pub fn parse(&self, text: &str) -> Option<i64> {
        match self.currency {
            Some(own) => text.parse().ok().filter(|it: &Money| it.currency() == own).map(Money::minor_units),
            None => self.dimension.count(text),
        }
    }

    pub fn show(&self, amount: i64) -> String {
        self.dimension.show(amount, self.currency)
    }
}

impl Usage {
    pub fn of(&self, gauge: &Gauge) -> i64 {
        self.used.get(&gauge.meter).copied().unwrap_or(0)
    }

    /// `None` if it has no limit.
    pub fn left(&self, gauge: &Gauge) -> Option<i64> {
        Some(gauge.limit?.saturating_sub(self.of(gauge)).max(0))
    }
}

impl Spent {
    pub fn plus(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            bytes_read: self.bytes_read + other.bytes_read,
            time: Period::from_millis(self.time.millis() + other.time.millis()),
            exposure: self.exposure.max(other.exposure),
        }
    }
}

impl Charge {
    pub fn of(gauge: Gauge, amount: i64) -> Self {
        Self { gauge, amount, members: BTreeSet::new() }
    }

    /// What stays spent, of this reservation, once its action has settled in `state`.
    pub fn settled(&self, state: State, spent: Spent) -> Self {
        use Dimension::*;
        let amount = match self.gauge.dimension {
            Rows => spent.rows.min(self.amount),
            BytesRead => spent.bytes_read.min(self.amount),
            ComputeS => spent.time.millis().min(self.amount),
            Failures => state.is_failure().into(),
            Commits => (state == State::Committed).into(),
            Retries => self.amount,
            BytesSent if spent.exposure >= Exposure::System => self.amount,
            Contacts | Counterparties if spent.exposure == Exposure::Recipients => return self.clone(),
            _ if state.had_effect() => return self.clone(),
            _ => 0,
        };
        Self::of(self.gauge.clone(), amount)
    }
}
