//! The money that a call sends, added up to be held against a cost of `at_most`.

use std::fmt;

use crate::language::reference::{NoValue, Reference, ReferenceStep};
use crate::language::value::Value;
use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::money::{Currency, Money};
use serde::{Deserialize, Serialize};

/// The amounts in a tool's call that it moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MoneySent {
    /// One for each place in the request, so an amount that is sent twice is here twice.
    pub amounts: Vec<SentAmount>,
    /// Lists of recipients or objects. A system may move every amount once for each of their items.
    pub for_each: Vec<Reference>,
}

/// One amount, or one in each item of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SentAmount {
    /// What the request sends.
    pub value: Reference,
    /// Where in that value the money is.
    pub inside: FieldPath,
}

impl MoneySent {
    /// Whether the call sends no money.
    pub fn is_empty(&self) -> bool {
        self.amounts.is_empty()
    }

    /// In minor units. `None` if an amount cannot be read as money in `currency`.
    pub(crate) fn total(
        &self,
        currency: Currency,
        value_of: &dyn Fn(&Reference) -> Result<Value, NoValue>,
    ) -> Option<i64> {
        let mut total: i64 = 0;
        for amount in &self.amounts {
            for text in amount.amounts_in(value_of)? {
                let money = Money::parse_in(text.as_text()?, Some(currency)).ok()?;
                if money.currency() != currency {
                    return None;
                }
                total = total.checked_add(money.minor_units())?;
            }
        }
        for list in &self.for_each {
            let items = match value_of(list) {
                Ok(value) => value.items().iter().map(|item| item.leaves().len()).sum(),
                Err(NoValue::Omitted) => 0_usize,
                Err(NoValue::Missing) => return None,
            };
            total = total.checked_mul(items.max(1).try_into().ok()?)?;
        }
        Some(total)
    }
}

impl SentAmount {
    fn amounts_in(&self, value_of: &dyn Fn(&Reference) -> Result<Value, NoValue>) -> Option<Vec<Json>> {
        let mut sent = match value_of(&self.value) {
            Ok(value) => value.to_json(),
            Err(NoValue::Omitted) => return Some(Vec::new()),
            Err(NoValue::Missing) => return None,
        };
        let mut found = Vec::new();
        self.inside.visit_each(&mut sent, &mut |amount| found.push(amount.clone()));
        // An optional field that an item leaves out.
        found.retain(|amount| *amount != Json::Null);
        Some(found)
    }

    /// The way to the amount itself.
    pub fn reference(&self) -> Reference {
        let mut reference = self.value.clone();
        reference.steps.extend(ReferenceStep::along(&self.inside));
        reference
    }
}

impl fmt::Display for MoneySent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amounts = Vec::from_iter(self.amounts.iter().map(|amount| amount.reference().to_string()));
        f.write_str(&amounts.join(" + "))?;
        for list in &self.for_each {
            write!(f, ", for each of {list}")?;
        }
        Ok(())
    }
}
