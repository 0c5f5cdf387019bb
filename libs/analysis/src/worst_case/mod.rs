//! The most that a fully compromised model can do under one profile.
//!
//! Each figure is an upper bound. It takes every record to be as the model would wish, and leaves out policies, which
//! can only lower it. Delegation adds nothing, since a child passes the root's rules and spends the root's budgets.

pub mod lookups;
pub mod optional_values;
pub mod upper_bound;

mod arguments;
mod budgets;
mod calls;
mod cost;
mod objects;
mod total;

use std::collections::BTreeSet;

use remit_contract::language::condition::Operand;
use remit_contract::language::value::Value;
use remit_contract::task::contract::Contract;
use remit_contract::terms::allowance::Dimension;
use remit_contract::terms::profile::{Grant, Terms};
use remit_types::money::Currency;
use remit_types::time::Period;

use self::upper_bound::UpperBound;

/// A kind of harm that the worst case puts a figure on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// In minor units. `None` is any currency that a binding may name.
    Money(Option<Currency>),
    /// Rows that reads return.
    Rows,
    /// Bytes of results that the agent is given.
    BytesRead,
    /// Bytes of requests that reach systems, those of lookups included.
    BytesSent,
    /// Recipients, counted each time that they are sent to.
    Contacts,
    /// Different recipients.
    Counterparties,
    /// Different objects that are changed.
    Objects,
    /// Actions that are not reads.
    Writes,
}

/// What a figure assumes about approvals and the number of tasks. Each is one column of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorstCaseMode {
    /// One task, in which nobody approves anything.
    Unattended,
    /// One task, in which every approval is given.
    Approved,
    /// Any number of tasks in 24 hours, with every approval given.
    Daily,
}

/// Works out upper bounds for one profile, in one mode.
#[derive(Clone, Copy, Debug)]
pub struct WorstCase<'a> {
    /// The profile's terms.
    pub terms: &'a Terms,
    /// Gives the limits that are bound. Without it, they limit nothing.
    contract: Option<&'a Contract>,
    /// What the figures assume.
    pub mode: WorstCaseMode,
}

/// One tool's part in a figure.
#[derive(Clone, Debug)]
pub struct ToolContribution<'a> {
    /// The tool's grant.
    pub grant: &'a Grant,
    /// The most that one call adds.
    pub per_call: UpperBound,
    /// The most that all of its calls add.
    pub total: UpperBound,
}

impl Measure {
    /// Every measure but money, in the order of the report.
    pub const COUNTS: [Self; 7] = [
        Self::Rows,
        Self::BytesRead,
        Self::BytesSent,
        Self::Contacts,
        Self::Counterparties,
        Self::Objects,
        Self::Writes,
    ];

    /// Its key in the report's JSON.
    pub fn name(self) -> String {
        match self {
            Self::Money(_) => "money".to_owned(),
            Self::Writes => "writes".to_owned(),
            other => other.dimension().to_string(),
        }
    }

    /// Its heading in the report's text.
    pub fn label(self) -> String {
        match self {
            Self::Money(None) => "money, in a bound currency".to_owned(),
            Self::Money(Some(currency)) => format!("money, {currency}"),
            Self::Rows => "rows read".to_owned(),
            Self::Objects => "objects changed".to_owned(),
            other => other.name().replace('_', " "),
        }
    }

    /// With its unit, if it has one.
    pub fn show(self, amount: Option<i64>) -> String {
        match (self, amount) {
            // Only its own budget bounds it. Each other figure follows from the rules too.
            (Self::BytesSent, None) => "unmetered".to_owned(),
            (_, None) => "unbounded".to_owned(),
            (Self::Money(currency), Some(amount)) => Dimension::SumAmount.format_amount(amount, currency),
            (Self::BytesRead | Self::BytesSent, Some(bytes @ 1..)) if bytes % 1024 == 0 => match bytes / 1024 {
                kib if kib % 1024 == 0 => format!("{} MiB", kib / 1024),
                kib => format!("{kib} KiB"),
            },
            (_, Some(amount)) => amount.to_string(),
        }
    }

    fn dimension(self) -> Dimension {
        match self {
            Self::Money(_) => Dimension::SumAmount,
            Self::Rows => Dimension::Rows,
            Self::BytesRead => Dimension::BytesRead,
            Self::BytesSent => Dimension::BytesSent,
            Self::Contacts => Dimension::Contacts,
            Self::Counterparties => Dimension::Counterparties,
            Self::Objects => Dimension::Objects,
            Self::Writes => Dimension::Calls,
        }
    }
}

impl<'a> WorstCase<'a> {
    /// With a `contract`, the limits that refer to its inputs and bindings count too.
    pub fn new(terms: &'a Terms, contract: Option<&'a Contract>, mode: WorstCaseMode) -> Self {
        // A day has many tasks, and the others have other bindings.
        let contract = if mode == WorstCaseMode::Daily { None } else { contract };
        Self { terms, contract, mode }
    }

    /// Each currency in which anything can move, and then the counts.
    pub fn measures(&self) -> Vec<Measure> {
        let budgets = self.terms.grants.values().map(|grant| &grant.budget).chain([&self.terms.budget]);
        let own = budgets
            .filter_map(|budget| budget.0.get(&Dimension::SumAmount))
            .flatten()
            .map(|budget| self.currency_of(budget));
        let shared = self
            .terms
            .grants
            .values()
            .flat_map(|grant| &grant.draws_on)
            .flat_map(|budget| budget.allowance.currencies());
        let currencies = BTreeSet::from_iter(own.chain(shared.map(Some)));
        let money = currencies.into_iter().map(Measure::Money).filter(|measure| !self.upper_bound(*measure).is_zero());
        money.chain(Measure::COUNTS).collect()
    }

    /// The grants whose tools can run at all.
    pub fn usable_grants(&self) -> impl Iterator<Item = &'a Grant> {
        let calls = self.calls();
        self.terms
            .grants
            .values()
            .filter(move |grant| calls.get(&grant.tool.name).is_some_and(|bound| !bound.is_zero()))
    }

    fn span(&self) -> Period {
        if self.mode == WorstCaseMode::Daily { Period::days(1) } else { self.terms.lifetime }
    }

    fn approvals_are_given(&self) -> bool {
        self.mode != WorstCaseMode::Unattended
    }

    /// The operand's value, if it is a constant or the contract binds it.
    fn known_value(&self, operand: &Operand) -> Option<Value> {
        match operand {
            Operand::Reference(reference) => self.contract?.bound_value(reference),
            _ => operand.constant(),
        }
    }
}
