//! Makes up a system's replies, with each field in the type that later calls want of it.

use remit_contract::language::value_type::Type;
use remit_contract::terms::profile::Terms;
use remit_contract::terms::tool::Tool;
use remit_types::json::Json;

use super::arguments::sources;
use super::samples::sample;

/// A row of `tool`'s result, or its one record.
pub(super) fn returned_row(terms: &Terms, tool: &Tool, serial: usize) -> Json {
    let mut row = Json::Object([].into());
    for name in &tool.returns.fields {
        if let Some(path) = tool.returns.path_of(name) {
            path.set(&mut row, value_of(terms, tool, name, serial));
        }
    }
    row
}

/// `record`, with so many `items` in its first list, since each counts as a row.
pub(super) fn with_items(mut record: Json, tool: &Tool, items: usize) -> Json {
    let Some(path) = tool.returns.nested.values().find(|path| path.enters_each_item()) else { return record };
    let list = path.up_to_first_list();
    if let Some(Json::Array(one)) = list.get(&record) {
        let many = Json::Array(one.iter().cycle().take(items).cloned().collect());
        list.set(&mut record, many);
    }
    record
}

/// Puts the values that stand beside the rows into `body`, and gives the headers that hold the rest.
pub(super) fn add_beside(body: &mut Json, terms: &Terms, tool: &Tool, serial: usize) -> Json {
    let mut headers = Json::Null;
    for (name, source) in &tool.returns.beside {
        source.write(value_of(terms, tool, name, serial), body, &mut headers);
    }
    headers
}

fn value_of(terms: &Terms, tool: &Tool, name: &str, serial: usize) -> Json {
    let mut wanted = terms.grants.values().flat_map(sources);
    let kind = wanted.find(|(source, field, _)| *source == tool.name && field == name).map(|(.., kind)| kind);
    sample(&kind.unwrap_or(Type::Id), serial)
}
