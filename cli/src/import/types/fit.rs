//! Turns into `json` what a bundle cannot hold as a record or a map, and what is too large to read.

use super::{Field, Kind};
use crate::import::names::is_name;
use crate::import::prose::{self, ARGUMENT_CHARS};

/// The most fields, at all depths, that are written out for one argument. Records that hold money are kept beyond it,
/// because no cost covers what is inside `json`.
const FIELDS: usize = 100;
const WRITE_A_RECORD: &str = "For rules to see inside, write a `record`";

pub(in crate::import) fn fit(argument: &mut Field) {
    let all = count(&argument.kind, usize::MAX);
    let levels = if all <= FIELDS {
        usize::MAX
    } else {
        (2..).take_while(|levels| count(&argument.kind, *levels) <= FIELDS).last().unwrap_or(1)
    };
    fit_field(argument, levels);
}

/// The fields in the first `levels` levels of records.
fn count(kind: &Kind, levels: usize) -> usize {
    match kind {
        Kind::List { of, .. } | Kind::Map(of) => count(of, levels),
        Kind::Record(fields) if levels > 0 => fields.values().map(|field| 1 + count(&field.kind, levels - 1)).sum(),
        _ => 0,
    }
}

fn fit_field(field: &mut Field, levels: usize) {
    let mut kind = std::mem::take(&mut field.kind);
    fit_kind(&mut kind, levels, field);
    let mut innermost = &kind;
    while let Kind::List { of, .. } | Kind::Map(of) = innermost {
        innermost = of;
    }
    if matches!(innermost, Kind::Json(kinds) if !kinds.is_empty()) {
        prose::append(&mut field.description, &prose::shorten(&format!("Takes {}.", kind.outline()), ARGUMENT_CHARS));
        if innermost.holds_money() {
            field.note(
                "TODO: it seems to hold money, which no cost covers inside `json`. Write that out, or delete this",
            );
        }
        if innermost.holds_an_address() {
            field.note(
                "TODO: it seems to hold an address, which `sends_to` cannot name inside `json`. Write that out if so",
            );
        }
    }
    field.kind = kind;
}

fn fit_kind(kind: &mut Kind, levels: usize, owner: &mut Field) {
    let is_too_deep = levels == 0 && !kind.holds_money();
    let reason = match kind {
        Kind::List { of, .. } => return fit_kind(of, levels, owner),
        Kind::Map(of) if of.holds_money() || of.holds_an_address() => {
            format!("as a `map` cannot hold money or addresses. {WRITE_A_RECORD}")
        }
        Kind::Map(of) => return fit_kind(of, levels, owner),
        Kind::Record(fields) => match fields.keys().find(|name| !is_name(name)) {
            Some(name) => {
                format!("as `{name}` cannot be the name of a field. For rules to see inside, build it under `call`")
            }
            None if is_too_deep => format!("to keep the draft short. {WRITE_A_RECORD}"),
            None => return fields.values_mut().for_each(|field| fit_field(field, levels.saturating_sub(1))),
        },
        _ => return,
    };
    owner.note(format!("`json`, {reason}"));
    *kind = Kind::Json(vec![std::mem::take(kind)]);
}
