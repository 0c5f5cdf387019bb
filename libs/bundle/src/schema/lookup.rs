//! A lookup in `remit.yaml`.

use super::reply::{MoreForm, NextPageForm, RowsForm};
use super::request::request_record;
use crate::reader::typed::records::record;
use crate::reader::typed::{List, Map};

request_record!(LookupForm {
    /// The names of the values that it is called with.
    params: List<String>,
    /// The fields in which the record counts money in minor units.
    minor_units: MinorUnitsForm,
    /// Where the reply has the record. With `[]`, one item is the record, none is no record, and several are a failure.
    record: RowsForm,
    /// For a record that is a whole list, which may come in pages.
    list: ListForm,
});

record! {
    ListForm {
        /// The field that holds the list, or `.` if the reply is the list.
        [required] rows: RowsForm,
        /// What is true, or a cursor, while the list goes on. `false` if the list is always whole.
        [required] more: MoreForm,
        /// How to ask for the next page.
        next: NextPageForm,
    }
}

record! {
    MinorUnitsForm {
        /// Rules see each as money, so that 4000 pence is `40.00 GBP`. `lines[].amount` is one in each item of a list.
        [required] fields: List<String>,
        /// Amounts that are in whole units. A field that is held against money must be here or under `fields`.
        whole: List<String>,
        /// An ISO 4217 code, or the field that holds one.
        [required] currency: String,
    }
}
