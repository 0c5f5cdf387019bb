//! A draft's `returns`, from the schema of a reply.

use indexmap::IndexMap;
use remit_types::field_path::{FieldPath, PathStep};
use remit_types::limits::defaults;

use super::names::is_one_of;
use super::schema::Schema;
use super::yaml::{Entry, Node};

/// The names that wrappers have for their lists.
const LISTS: &str =
    "content data edges elements entries hits items list nodes objects records results rows value values";
/// What a wrapper has beside its list and the signs of more.
const WRAPPING: &str = "api_version count incomplete_results items_per_page kind limit links max_results meta metadata \
    object odata_context odata_count offset ok page page_info page_size pagination paging per_page prev previous \
    repository_selection response_metadata schemas size start start_at start_index total total_count total_pages \
    total_results url";
const FLAGS: &str = "has_more has_next has_next_page is_truncated more";
const CURSORS: &str = "continuation_token continue cursor end_cursor next next_cursor next_link next_page \
    next_page_token next_page_url next_token odata_next_link";

type Properties<'a> = IndexMap<&'a str, Schema<'a>>;

/// What an operation says of pages, outside its reply's body.
#[derive(Debug, Default)]
pub(super) struct Paging<'a> {
    pub(super) has_link_header: bool,
    /// The query parameter that seems to choose a page.
    pub(super) parameter: Option<&'a str>,
}

/// The whole reply, with the reason why no fields are listed.
pub(super) fn as_text(note: Option<&str>) -> Entry {
    Entry::new("returns", Node::map([("text", Node::plain(true))])).with_notes(note)
}

/// `None` if the schema names no fields.
pub(super) fn from_schema(schema: &Schema<'_>, paging: &Paging<'_>) -> Option<Entry> {
    let properties = readable(schema);
    let mut keys = Vec::new();
    let mut notes = vec!["TODO: keep only the fields that an agent needs".to_owned()];
    if let Some(row) = row_of(schema).filter(|_| properties.is_empty()) {
        keys.push(Entry::new("rows", Node::plain(".")));
        keys.push(row_fields(&row, &mut notes));
        keys.extend(pages(&Properties::new(), &row, paging, &mut notes));
    } else if let Some((name, row)) = wrapped_list(&properties) {
        // Never `optional`: descriptions leave envelopes out, and every reply would then pass for an empty list.
        if !schema.required().contains(&name) {
            notes.push("If the system leaves an empty list out, write `rows: {field: .., optional: true}`".to_owned());
        }
        keys.push(Entry::new("rows", path(&[name])?).with_remark("A guess that the reply only wraps this list"));
        keys.push(row_fields(&row, &mut notes));
        keys.extend(pages(&properties, &row, paging, &mut notes));
    } else if properties.is_empty() {
        return None;
    } else {
        keys.push(fields(&properties, &mut notes));
        if properties.values().filter_map(row_of).any(|item| item.may_be("object") || !readable(&item).is_empty()) {
            let most = Entry::new("max_rows", Node::plain(defaults::MAX_ROWS));
            keys.push(most.with_remark("The records in its lists. A field with more is left out"));
        }
        if paging.has_link_header || paging.parameter.is_some() {
            notes.push("TODO: it seems to come in pages. Name the list under `rows`, and set `more`".to_owned());
        }
    }
    notes.extend(unread(schema));
    Some(Entry::new("returns", Node::Block(keys)).with_notes(notes))
}

/// The properties that any of its forms has in a reply.
fn readable<'a>(schema: &Schema<'a>) -> Properties<'a> {
    let mut properties = Properties::new();
    for (name, property) in forms(schema).iter().flat_map(Schema::properties) {
        if !property.is("writeOnly") {
            properties.entry(name).or_insert(property);
        }
    }
    properties
}

fn forms<'a>(schema: &Schema<'a>) -> Vec<Schema<'a>> {
    schema.alternatives().unwrap_or_else(|| vec![schema.clone()])
}

fn unread(schema: &Schema<'_>) -> Option<String> {
    let reference = forms(schema).iter().find_map(|form| form.broken)?;
    Some(format!("TODO: `{reference}` cannot be followed. Add the fields that it has"))
}

/// The schema of its items, if it is a list.
fn row_of<'a>(schema: &Schema<'a>) -> Option<Schema<'a>> {
    forms(schema).iter().find(|form| form.may_be("array")).map(|list| list.inner("items"))
}

fn wrapped_list<'a>(properties: &Properties<'a>) -> Option<(&'a str, Schema<'a>)> {
    let is_wrapping = |name: &str| [WRAPPING, FLAGS, CURSORS].iter().any(|names| is_one_of(name, names));
    let others = Vec::from_iter(properties.iter().filter(|(name, _)| !is_wrapping(name)));
    let has_signs = properties.keys().any(|name| is_one_of(name, FLAGS) || is_one_of(name, CURSORS));
    let (name, list) = match others.as_slice() {
        [only] => *only,
        _ if has_signs => others.into_iter().find(|(name, _)| is_one_of(name, LISTS))?,
        _ => return None,
    };
    Some((name, row_of(list)?))
}

fn row_fields(row: &Schema<'_>, notes: &mut Vec<String>) -> Entry {
    notes.extend(unread(row));
    let properties = readable(row);
    if properties.is_empty() {
        Entry::new("fields", Node::List(vec![Node::plain(".")]))
    } else {
        fields(&properties, notes)
    }
}

fn fields(properties: &Properties<'_>, notes: &mut Vec<String>) -> Entry {
    for name in properties.keys().filter(|name| path(&[name]).is_none()) {
        notes.push(format!("No path can name the field `{name}`. To return it, write `text: true`"));
    }
    Entry::new("fields", Node::List(properties.keys().filter_map(|name| path(&[name])).collect()))
}

/// `beside` and `more`, from the fields of a list's wrapper or from a header.
fn pages(wrapper: &Properties<'_>, row: &Schema<'_>, paging: &Paging<'_>, notes: &mut Vec<String>) -> Vec<Entry> {
    let mut values = Vec::new();
    for (name, property) in wrapper {
        values.push((vec![*name], property.clone()));
        values.extend(readable(property).into_iter().map(|(inner, schema)| (vec![*name, inner], schema)));
    }
    let is_named = |names: &[&str], list| names.last().is_some_and(|name| is_one_of(name, list));
    let flag = values.iter().find(|(names, schema)| is_named(names, FLAGS) && schema.may_be("boolean"));
    let cursor = values.iter().find(|(names, schema)| is_named(names, CURSORS) && !schema.may_be("object"));
    let totals = values.iter().filter(|(names, _)| {
        names.len() == 1 && is_named(names, "count incomplete_results total total_count total_results")
    });

    let in_rows = readable(row);
    let mut is_free = |name: &str| {
        if in_rows.contains_key(name) {
            notes.push(format!("Its rows have a `{name}` too. To return the one `beside` them, drop it from `fields`"));
        }
        !in_rows.contains_key(name)
    };
    let wanted = totals.chain(cursor).filter(|(names, _)| is_free(&names.join(".")));
    let mut beside = Vec::from_iter(wanted.filter_map(|(names, _)| path(names)));
    let mut more = match (flag, cursor) {
        (Some((flag, _)), _) => path(flag),
        (_, Some((cursor, _))) => {
            path(cursor).map(|cursor| Node::map([("field", cursor), ("optional", Node::plain(true))]))
        }
        _ => None,
    };
    if more.is_none() && paging.has_link_header {
        let link = ("header", Node::plain("Link"));
        let parameter = paging.parameter.filter(|name| is_free(name));
        beside.extend(parameter.map(|name| Node::map([link.clone(), ("parameter", Node::text(name))])));
        more = Some(Node::map([link]));
    }
    let total = values.iter().find(|(names, _)| names.len() == 1 && is_named(names, "total total_count total_results"));
    if more.is_none()
        && let Some((total, _)) = total
    {
        // No description says whether an offset counts from 0.
        notes.push(
            "Every page of several is `truncated`. To tell the last, give `more` an `offset` and `from`".to_owned(),
        );
        more = path(total).map(|total| Node::map([("total", total)]));
    }
    if more.is_none() && paging.parameter.is_some() {
        notes.push("TODO: it seems to come in pages. Set `more`, or one page will pass for the whole list".to_owned());
    }
    let beside = (!beside.is_empty()).then(|| Entry::new("beside", Node::List(beside)));
    beside.into_iter().chain(more.map(|more| Entry::new("more", more).with_remark("A guess"))).collect()
}

/// `None` if no path can spell those names.
fn path(names: &[&str]) -> Option<Node> {
    let path = FieldPath::from_iter(names.iter().map(|name| PathStep::Field((*name).to_owned())));
    let mut written = path.to_string();
    // A bundle refuses a bare `@a.b`, which is more often one key of OData's than a path.
    if let [first, second] = names
        && written.starts_with('@')
    {
        written = format!("\"{first}\".\"{second}\"");
    }
    (written.parse() == Ok(path)).then(|| Node::text(&written))
}
