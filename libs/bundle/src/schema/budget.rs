//! The dimensions of a budget.

use remit_contract::terms::allowance::Dimension;
use remit_types::time::Period;

use crate::reader::typed::records::record;
use crate::reader::typed::{List, Property};

macro_rules! budget_record {
    ($name:ident { $($more:tt)* }) => {
        record! {
            $name {
                $($more)*
                /// The most calls.
                calls: List<String>,
                /// The most money, as an amount or one for each currency.
                sum_amount: List<String>,
                /// The most rows returned.
                rows: List<String>,
                /// The most bytes returned.
                bytes_read: List<String>,
                /// The most bytes sent to systems.
                bytes_sent: List<String>,
                /// The most recipients reached, counting repeats.
                contacts: List<String>,
                /// The most different recipients.
                counterparties: List<String>,
                /// The most different objects changed.
                objects: List<String>,
                /// The most seconds spent in systems.
                compute_s: List<String>,
                /// The most actions waiting for approval at once.
                pending: List<String>,
                /// The most denials. A task that uses them up is quarantined.
                denials: List<String>,
                /// The most actions that are rejected or fail.
                failures: List<String>,
                /// The most times that a rejected or failed action is tried again.
                retries: List<String>,
                /// The most compensating actions.
                compensations: List<String>,
            }
        }

        impl $name {
            pub(crate) fn dimensions(&self) -> [(Dimension, &Property<List<String>>); 14] {
                [
                    (Dimension::Calls, &self.calls),
                    (Dimension::SumAmount, &self.sum_amount),
                    (Dimension::Rows, &self.rows),
                    (Dimension::BytesRead, &self.bytes_read),
                    (Dimension::BytesSent, &self.bytes_sent),
                    (Dimension::Contacts, &self.contacts),
                    (Dimension::Counterparties, &self.counterparties),
                    (Dimension::Objects, &self.objects),
                    (Dimension::ComputeS, &self.compute_s),
                    (Dimension::Pending, &self.pending),
                    (Dimension::Denials, &self.denials),
                    (Dimension::Failures, &self.failures),
                    (Dimension::Retries, &self.retries),
                    (Dimension::Compensations, &self.compensations),
                ]
            }
        }
    };
}

budget_record!(BudgetForm {});

budget_record!(SharedBudgetForm {
    /// References, such as `principal`. Each value has its own allowance; `[]` is one for the whole tenant.
    [required] per: List<String>,
    /// How far back spending counts, such as `24h`.
    [required] window: Period,
});
