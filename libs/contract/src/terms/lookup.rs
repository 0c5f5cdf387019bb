//! A read of one record, for bindings and rules.

use std::borrow::Cow;
use std::collections::BTreeSet;

use remit_types::field_path::{FieldPath, PathStep};
use remit_types::json::Json;
use remit_types::money::Currency;
use serde::{Deserialize, Serialize};

use super::paging::NextPage;
use super::reply::{ListPath, MoreSign};
use crate::language::reference::ReferenceStep;
use crate::language::request::RequestTemplate;

/// A named request that reads one record. Inside `call`, a parameter is referred to as an argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    /// The names of its parameters, in the order that a reference passes them.
    pub params: Vec<String>,
    /// The request that reads the record.
    pub call: RequestTemplate,
    /// `None` if the record has no amounts in minor units.
    pub minor_units: Option<MinorUnits>,
    /// `None` if the reply is the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<RecordLocation>,
}

/// Where a lookup's reply has its record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum RecordLocation {
    /// Inside an envelope. With `[]`, it is the one item of a list.
    Inside(ListPath),
    /// The record is a whole list, from all its pages.
    List {
        /// Where a page has its items.
        rows: ListPath,
        /// How a page says that the list goes on. `None` if it never does.
        more: Option<MoreSign>,
        /// How to ask for the rest.
        next: Option<NextPage>,
    },
}

/// The fields in which a record counts minor units. Read as they stand, 4000 pence would pass for 4000 pounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MinorUnits {
    /// The amounts that are in minor units.
    pub fields: Vec<FieldPath>,
    /// Amounts that are in whole units, and are read as they stand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub whole: Vec<FieldPath>,
    /// The currency of those amounts.
    pub currency: RecordCurrency,
}

/// Where the currency of a record's amounts comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordCurrency {
    /// It is always this one.
    Fixed(Currency),
    /// The record holds its code in this field.
    Field(FieldPath),
}

/// Where a record has amounts in minor units, and where it has their currency.
#[derive(Debug)]
pub struct AmountLocation {
    /// What holds both. It may lead to each item of a list, which then has a currency of its own.
    pub container: FieldPath,
    /// From the holder.
    pub amount: FieldPath,
    /// A field is counted from the holder.
    pub currency: RecordCurrency,
}

impl Lookup {
    /// The record as rules see it. An amount that cannot be read becomes `null`, which passes no rule.
    pub(crate) fn read<'a>(&self, record: &'a Json) -> Cow<'a, Json> {
        let Some(minor_units) = &self.minor_units else { return Cow::Borrowed(record) };
        let mut read = record.clone();
        for location in minor_units.locations() {
            location.container.visit_each(&mut read, &mut |container| {
                let currency = location.currency.in_record(container);
                location.amount.visit_each(container, &mut |count| *count = self.as_money(count, currency));
            });
        }
        Cow::Owned(read)
    }

    /// The steps to the currency, or currencies, that a record holds.
    pub(crate) fn currency_steps(&self) -> Option<Vec<ReferenceStep>> {
        let RecordCurrency::Field(field) = &self.minor_units.as_ref()?.currency else { return None };
        Some(ReferenceStep::along(field))
    }

    fn as_money(&self, count: &Json, currency: Option<Currency>) -> Json {
        let money = count
            .as_text()
            .zip(currency)
            .and_then(|(count, currency)| self.call.scales.parse_minor_units(count, currency));
        money.map_or(Json::Null, |money| Json::String(money.to_string()))
    }
}

impl MinorUnits {
    /// One for each field, however often it is listed.
    pub fn locations(&self) -> Vec<AmountLocation> {
        let fields = BTreeSet::from_iter(self.fields.iter().map(FieldPath::names));
        fields.iter().map(|names| self.location_of(names)).collect()
    }

    fn location_of(&self, amount: &[String]) -> AmountLocation {
        let path_of = |names: &[String]| FieldPath::from_iter(names.iter().cloned().map(PathStep::Field));
        let mut shared = 0;
        let mut currency = self.currency.clone();
        // A currency at a position in a list is the one for the whole record.
        if let RecordCurrency::Field(field) = &mut currency
            && !field.steps().iter().any(|step| matches!(step, PathStep::Item(_)))
        {
            let names = field.names();
            shared = names.iter().zip(amount).take_while(|(own, other)| own == other).count();
            *field = path_of(names.split_at(shared).1);
        }
        let (container, amount) = amount.split_at(shared);
        AmountLocation { container: path_of(container), amount: path_of(amount), currency }
    }
}

impl RecordCurrency {
    fn in_record(&self, record: &Json) -> Option<Currency> {
        match self {
            Self::Fixed(currency) => Some(*currency),
            Self::Field(field) => field.get(record)?.as_text()?.parse().ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(minor_units: &str) -> String {
        let http = r#"{"method":"GET","path":[{"text":"/bill"}],"query":{},"headers":{},"json":null,"form":null}"#;
        let call = format!(r#"{{"system":"desk","operation":{{"http":{http}}},"money":"decimal","scales":{{}}}}"#);
        format!(r#"{{"params":[],"call":{call},"minor_units":{minor_units}}}"#)
    }

    fn read(minor_units: &str, record: &str) -> String {
        let lookup: Lookup = serde_json::from_str(&stored(minor_units)).unwrap();
        lookup.read(&Json::parse(record).unwrap()).to_string()
    }

    #[test]
    fn a_stored_lookup_keeps_its_bytes() {
        let text = stored(r#"{"fields":[["total"],["lines[]","amount"]],"currency":{"field":["currency"]}}"#);
        let lookup: Lookup = serde_json::from_str(&text).unwrap();
        assert_eq!(serde_json::to_string(&lookup).unwrap(), text);
    }

    #[test]
    fn amounts_in_lists_are_read_once_whether_or_not_the_list_is_marked() {
        let record = r#"{"lines":[{"amount":4000},{"amount":"x"},{},{"amount":[1,2]}]}"#;
        let expected = r#"{"lines":[{"amount":"40.00 GBP"},{"amount":null},{},{"amount":["0.01 GBP","0.02 GBP"]}]}"#;
        for fields in [r#"["lines[]","amount"]"#, r#"["lines","amount"]"#, r#"["lines","amount"],["lines[]","amount"]"#]
        {
            assert_eq!(read(&format!(r#"{{"fields":[{fields}],"currency":{{"fixed":"GBP"}}}}"#), record), expected);
        }
    }

    #[test]
    fn each_item_may_have_its_own_currency() {
        let units = r#"{"fields":[["lines[]","n"],["total"]],"currency":{"field":["lines[]","code"]}}"#;
        let record = r#"{"lines":[{"code":"gbp","n":700},{"code":"JPY","n":700},{"n":700}],"total":1}"#;
        let expected =
            r#"{"lines":[{"code":"gbp","n":"7.00 GBP"},{"code":"JPY","n":"700 JPY"},{"n":null}],"total":null}"#;
        assert_eq!(read(units, record), expected);
    }
}
