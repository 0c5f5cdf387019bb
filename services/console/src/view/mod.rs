//! The parts that pages are made of. Maud escapes every value, and [`mod@text`] also shows what would be invisible.

mod bars;
mod layout;
mod stages;
mod text;
mod time;

pub(crate) use self::bars::{bar, budgets};
pub(crate) use self::layout::{Tab, bare_page, next_page_link, page, reason_form};
pub(crate) use self::stages::stages;
pub(crate) use self::text::{badge, facts, id_link, money, prose, row, text, value, values};
pub(crate) use self::time::{duration, parsed_time, time};
