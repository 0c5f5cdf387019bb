//! Finds the budgets that apply to a task or an action: a tool's, a task's, and shared ones.

use remit_types::digest::Digest;
use remit_types::money::Currency;
use remit_types::names::{BudgetName, Tenant, ToolName};
use remit_types::time::{Period, Timestamp};

use super::charge::Charge;
use super::limit::{BudgetLimit, CounterKey, SHARED_PLACE_PREFIX};
use crate::language::reference::{Reference, Root};
use crate::language::uuid_spelling::UuidSpelling;
use crate::task::contract::Task;
use crate::task::facts::Facts;
use crate::task::lineage::Lineage;
use crate::task::scope::{Evaluation, ProposalValues, Scope};
use crate::terms::allowance::{Allowance, Dimension};
use crate::terms::profile::{Catalog, SharedBudget};

/// One budget that an action must fit: a tool's, a task's, or a shared one.
#[derive(Clone, Debug)]
pub struct BudgetScope {
    key: String,
    /// Where a bundle sets it, such as `refund_charge.budget`.
    place: String,
    allowance: Allowance,
    /// Set for a shared budget.
    window: Option<Period>,
    is_for_a_tool: bool,
}

impl BudgetScope {
    /// The budget of a task as a whole.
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
        let values = budget
            .per
            .iter()
            .map(|reference| Some(scope.value(reference).ok()?.canonical_text()))
            .collect::<Option<_>>()?;
        let values = budget.canonical_per(values);
        let mut window = budget.window;
        let mut allowance = budget.allowance.clone();
        if let Some(current) = catalog.and_then(|catalog| catalog.budgets.get(&budget.name)) {
            window = window.max(current.window);
            allowance = allowance.intersect(&current.allowance);
        }
        Some(Self::of_share(&budget.name, &scope.contract.task.tenant, &values, window, allowance))
    }

    /// The share of one tenant, and one value for each of the budget's `per`.
    pub fn of_share(name: &BudgetName, tenant: &Tenant, per: &[String], window: Period, allowance: Allowance) -> Self {
        // So that `Ana` does not get a second allowance as `ana`.
        let parts =
            [tenant.to_string(), name.to_string()].into_iter().chain(per.iter().map(|value| value.to_lowercase()));
        let key = format!("shared/{}", Digest::of("budget", parts));
        let place = format!("{SHARED_PLACE_PREFIX}{name}");
        Self { key, place, allowance, window: Some(window), is_for_a_tool: false }
    }

    /// The budgets of a task and its ancestors that can be named without a proposal, for one tool or for all.
    fn of_lineage(lineage: &Lineage, tool: Option<&str>, catalog: &Catalog) -> Vec<Self> {
        let facts = Facts::default();
        let evaluation = Evaluation::new(&facts, Timestamp::from_millis(0));
        let granted = &lineage.own().terms.grants;
        let wanted = match tool {
            Some(tool) => Vec::from_iter(granted.get_key_value(tool).map(|(name, _)| name)),
            None => Vec::from_iter(granted.keys()),
        };
        let mut budgets = Vec::new();
        for contract in lineage.contracts() {
            let scope = Scope { contract, proposed: &ProposalValues::default(), evaluation: &evaluation };
            budgets.push(Self::of_task(&contract.task).labelled_for(lineage));
            for (name, grant) in wanted.iter().filter_map(|name| contract.terms.grants.get_key_value(*name)) {
                budgets.extend(Self::of_tool(&contract.task, name).map(|budget| budget.labelled_for(lineage)));
                budgets.extend(grant.draws_on.iter().filter_map(|budget| Self::shared(budget, &scope, Some(catalog))));
            }
        }
        Self::merged(budgets)
    }

    /// Each limit of a task and its ancestors that can be named without a proposal, for one tool or for all.
    pub fn limits_of(lineage: &Lineage, tool: Option<&str>, catalog: &Catalog) -> Vec<BudgetLimit> {
        Self::of_lineage(lineage, tool, catalog).iter().flat_map(Self::limits).collect()
    }

    /// The limits on `bytes_sent` that apply to the inputs that a task gives a child, for its lookups.
    pub fn delegation_limits(parent: &Lineage) -> Vec<BudgetLimit> {
        let budgets = parent.contracts().map(|contract| Self::of_task(&contract.task).labelled_for(parent));
        let limits = budgets.map(|budget| budget.limit(Dimension::BytesSent, None));
        limits.filter(BudgetLimit::is_limited).collect()
    }

    /// Counts what `task` has paid for the lookups of one call or delegation, which `request` is the digest of.
    pub fn paid_for_lookups(task: &Task, request: Digest) -> BudgetLimit {
        let key = format!("{}/{request}", task.id);
        let budget = Self {
            key,
            place: "lookups".to_owned(),
            allowance: Allowance::default(),
            window: None,
            is_for_a_tool: false,
        };
        budget.limit(Dimension::BytesSent, None)
    }

    /// The limits on `bytes_sent` that apply to what the rules of `tool` pass to lookups.
    pub fn lookup_limits(lineage: &Lineage, tool: &str, catalog: &Catalog) -> Vec<BudgetLimit> {
        let budgets = Self::of_lineage(lineage, Some(tool), catalog);
        let limits = budgets.iter().map(|budget| budget.limit(Dimension::BytesSent, None));
        limits.filter(BudgetLimit::is_limited).collect()
    }

    /// What a denial of `tool` costs.
    pub fn denial_charges(lineage: &Lineage, tool: &str, catalog: &Catalog) -> Vec<Charge> {
        let limits = Self::of_lineage(lineage, Some(tool), catalog)
            .into_iter()
            .map(|budget| budget.limit(Dimension::Denials, None));
        limits.filter(BudgetLimit::is_limited).map(|limit| Charge::of(limit, 1)).collect()
    }

    /// Puts the profile's name before an ancestor's budget, which would otherwise read as the task's own.
    pub(crate) fn labelled_for(mut self, lineage: &Lineage) -> Self {
        if let Some(ancestor) =
            lineage.contracts().skip(1).find(|contract| self.key.starts_with(contract.task.id.as_str()))
        {
            self.place = format!("{}/{}", ancestor.terms.profile, self.place);
        }
        self
    }

    /// A shared budget that several grants or ancestors draw on is charged once, at its tightest.
    pub(crate) fn merged(budgets: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for budget in budgets {
            match merged.iter_mut().find(|known| known.key == budget.key) {
                Some(known) => {
                    known.allowance = budget.allowance.intersect(&known.allowance);
                    known.window = known.window.max(budget.window);
                }
                None => merged.push(budget),
            }
        }
        merged
    }

    pub(crate) fn is_for_a_tool(&self) -> bool {
        self.is_for_a_tool
    }

    /// Its counter for one dimension, whether or not that is limited.
    pub fn limit(&self, dimension: Dimension, currency: Option<Currency>) -> BudgetLimit {
        let suffix = currency.map(|currency| format!("/{currency}")).unwrap_or_default();
        BudgetLimit {
            counter: CounterKey(format!("{}:{dimension}{suffix}", self.key)),
            place: format!("{}.{dimension}", self.place),
            dimension,
            currency,
            limit: self.allowance.limit(dimension, currency),
            window: self.window,
        }
    }

    /// Every dimension that has a limit, in every currency that it allows.
    pub fn limits(&self) -> Vec<BudgetLimit> {
        self.limits_in(self.allowance.currencies())
    }

    pub(crate) fn limits_in(&self, currencies: impl IntoIterator<Item = Currency>) -> Vec<BudgetLimit> {
        let counts = self.allowance.counted_dimensions().map(|dimension| self.limit(dimension, None));
        let money = currencies.into_iter().map(|currency| self.limit(Dimension::SumAmount, Some(currency)));
        let mut limits: Vec<_> = counts.chain(money).filter(BudgetLimit::is_limited).collect();
        limits.sort_by_key(|limit| limit.dimension);
        limits
    }
}

impl SharedBudget {
    /// Where the model writes a value of `per`, another spelling of a UUID must not get it another allowance.
    pub fn canonical_per(&self, values: Vec<String>) -> Vec<String> {
        let spell = |(value, reference): (String, &Reference)| match reference.root {
            Root::Argument(_) => UuidSpelling::CANONICAL.of_text(&value),
            _ => value,
        };
        values.into_iter().zip(&self.per).map(spell).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(tenant: &str, per: &str, window: Period, allowance: &str) -> BudgetScope {
        let allowance = serde_json::from_str(allowance).unwrap();
        BudgetScope::of_share(
            &"refunds".parse().unwrap(),
            &tenant.parse().unwrap(),
            &[per.to_owned()],
            window,
            allowance,
        )
    }

    fn calls(tenant: &str, per: &str) -> BudgetLimit {
        share(tenant, per, Period::days(1), r#"{"counts": {"calls": 5}}"#).limit(Dimension::Calls, None)
    }

    #[test]
    fn each_tenant_and_value_has_one_share_in_any_letter_case() {
        assert_eq!(calls("uk", "Ana").counter, calls("uk", "ana").counter);
        assert_ne!(calls("uk", "ana").counter, calls("uk", "ben").counter);
        assert_ne!(calls("uk", "ana").counter, calls("us", "ana").counter);
    }

    #[test]
    fn only_a_shared_limit_names_a_shared_budget() {
        let shared = calls("uk", "ana");
        assert_eq!(shared.shared_budget().unwrap().as_str(), "refunds");

        let of_a_tool = BudgetLimit { place: "budgets.budget.calls".to_owned(), window: None, ..shared };
        assert_eq!(of_a_tool.shared_budget(), None);
    }

    #[test]
    fn a_share_that_is_drawn_on_twice_is_charged_once_at_its_tightest() {
        let merged = BudgetScope::merged([
            share("uk", "ana", Period::days(1), r#"{"counts": {"calls": 5}, "money": {"GBP": 900, "EUR": 700}}"#),
            share("uk", "ana", Period::days(7), r#"{"counts": {"calls": 9, "rows": 3}, "money": {"GBP": 600}}"#),
        ]);
        let [merged] = merged.as_slice() else { panic!("{merged:?}") };
        for (dimension, currency, expected) in [
            (Dimension::Calls, None, Some(5)),
            (Dimension::Rows, None, Some(3)),
            (Dimension::Contacts, None, None),
            (Dimension::SumAmount, Some("GBP"), Some(600)),
            (Dimension::SumAmount, Some("EUR"), Some(0)),
        ] {
            let limit = merged.limit(dimension, currency.map(|code| code.parse().unwrap()));
            assert_eq!(limit.limit, expected, "{dimension} {currency:?}");
            assert_eq!(limit.window, Some(Period::days(7)));
        }
    }
}
