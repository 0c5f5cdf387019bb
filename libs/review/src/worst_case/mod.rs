//! The most that a fully compromised model can do under one profile.
//!
//! Each figure is an upper bound. It takes every record to be as the model would wish, and leaves out policies, which
//! can only lower it. Delegation adds nothing, since a child passes the root's rules and spends the root's budgets.

mod arguments;
mod calls;
mod cost;
mod left_out;
mod limits;
mod lookups;
mod most;
mod objects;
mod total;

use std::collections::BTreeSet;

use remit_contract::budget::Dimension;
use remit_contract::{Contract, Currency, Grant, Operand, Period, Terms, Value};

pub use self::left_out::LeftOut;
pub use self::lookups::SentToLookup;
pub use self::most::Most;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// In minor units. `None` is any currency that a binding may name.
    Money(Option<Currency>),
    Rows,
    BytesRead,
    BytesSent,
    Contacts,
    Counterparties,
    Objects,
    /// Actions that are not reads.
    Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Column {
    /// One task, in which nobody approves anything.
    Unattended,
    /// One task, in which every approval is given.
    Approved,
    /// Any number of tasks in 24 hours, with every approval given.
    Daily,
}

#[derive(Clone, Copy, Debug)]
pub struct WorstCase<'a> {
    pub terms: &'a Terms,
    /// Gives the limits that are bound. Without it, they limit nothing.
    contract: Option<&'a Contract>,
    pub column: Column,
}

/// One tool's part in a figure.
#[derive(Clone, Debug)]
pub struct Share<'a> {
    pub grant: &'a Grant,
    pub each: Most,
    pub total: Most,
}

impl Measure {
    pub const COUNTS: [Self; 7] = [
        Self::Rows,
        Self::BytesRead,
        Self::BytesSent,
        Self::Contacts,
        Self::Counterparties,
        Self::Objects,
        Self::Writes,
    ];

    pub fn name(self) -> String {
        match self {
            Self::Money(_) => "money".to_owned(),
            Self::Writes => "writes".to_owned(),
            other => other.dimension().to_string(),
        }
    }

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
            (Self::Money(currency), Some(amount)) => Dimension::SumAmount.show(amount, currency),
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
    pub fn new(terms: &'a Terms, contract: Option<&'a Contract>, column: Column) -> Self {
        // Other tasks have other bindings.
        Self { terms, contract: contract.filter(|_| column != Column::Daily), column }
    }

    /// Each currency in which anything can move, and then the counts.
    pub fn measures(&self) -> Vec<Measure> {
        let budgets = self.terms.grants.values().map(|grant| &grant.budget).chain([&self.terms.budget]);
        let own = budgets.filter_map(|it| it.0.get(&Dimension::SumAmount)).flatten().map(|it| self.currency_of(it));
        let shared =
            self.terms.grants.values().flat_map(|grant| &grant.draws_on).flat_map(|it| it.allowance.currencies());
        let currencies = BTreeSet::from_iter(own.chain(shared.map(Some)));
        let money = currencies.into_iter().map(Measure::Money).filter(|measure| !self.most(*measure).is_zero());
        money.chain(Measure::COUNTS).collect()
    }

    /// The grants whose tools can run at all.
    pub fn usable(&self) -> impl Iterator<Item = &'a Grant> {
        let calls = self.calls();
        self.terms.grants.values().filter(move |grant| calls.get(&grant.tool.name).is_some_and(|it| !it.is_zero()))
    }

    fn span(&self) -> Period {
        if self.column == Column::Daily { Period::days(1) } else { self.terms.lifetime }
    }

    fn approvals_are_given(&self) -> bool {
        self.column != Column::Unattended
    }

    fn known(&self, operand: &Operand) -> Option<Value> {
        match operand {
            Operand::Reference(reference) => self.contract?.bound_value(reference),
            _ => operand.constant(),
        }
    }
}
