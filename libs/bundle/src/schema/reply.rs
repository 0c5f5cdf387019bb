//! The keys that say where a reply has something.

use crate::reader::typed::ShortOrLong;
use crate::reader::typed::records::record;

pub(crate) type ValueForm = ShortOrLong<String, LongValueForm>;
pub(crate) type RowsForm = ShortOrLong<String, LongRowsForm>;
pub(crate) type MoreForm = ShortOrLong<String, LongMoreForm>;

record! {
    LongValueForm {
        /// The path to a field of the body.
        field: String,
        /// A header's name. `Link` stands for its address with `rel="next"`.
        header: String,
        /// Where that is a URL: the parameter of its query to take.
        parameter: String,
    }
}

record! {
    LongRowsForm {
        /// The path to the field.
        [required] field: String,
        /// `true` if the system leaves the field out when there is nothing in it.
        optional: bool,
    }
}

record! {
    LongMoreForm {
        /// The field that is true, or a cursor, while the list goes on.
        field: String,
        /// The header that is. `Link` stands for its address with `rel="next"`.
        header: String,
        /// The field that is true on the last page.
        unless: String,
        /// Where a page says how many rows the whole list has.
        total: ValueForm,
        /// With `total`: where it has the number of its first row.
        offset: ValueForm,
        /// With `offset`: the number of the list's first row, 0 or 1.
        from: u32,
        /// `true` if the last page lacks the field or header.
        optional: bool,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CountWord {
    Rows,
    Pages,
}

record! {
    NextPageForm {
        /// Where a page has the cursor of the next.
        cursor: ValueForm,
        /// In place of `cursor`: whether a request names its page by the number of its first row, or by its own.
        count: CountWord,
        /// With `count`: the number of the first row or page, 0 or 1.
        from: u32,
        /// The query parameter that takes it.
        query: String,
        /// The field of the JSON body, or of an MCP tool's arguments, that takes it.
        json: String,
        /// The most pages to read. The default is 10.
        max_pages: u32,
    }
}
