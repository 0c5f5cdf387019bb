//! The way to a part of a system's reply, written `metadata.name`, `items[].sku` or `items[0]`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::limits;

/// Follows a field that holds a list, as in `lines[].amount`.
const EACH_MARK: &str = "[]";

/// The empty path, written `.`, is the reply itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Vec<StoredStep>", into = "Vec<StoredStep>")]
pub struct FieldPath(Vec<PathStep>);

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathStep {
    /// `.name`: one field of an object.
    Field(String),
    /// `[]`: each item of a list.
    Each,
    /// `[0]` or `[-1]`: one item of a list.
    Item(ItemIndex),
}

/// A place in a list: counted from zero, or -1 for the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ItemIndex(i16);

/// Text that is no path.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not the way to a field")]
pub struct NotAPath;

/// A step as terms store it.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredStep {
    /// A field, with a `[]` for each list that it holds.
    Marked(String),
    Item(ItemIndex),
    /// A field whose name could be taken for marks.
    Unmarked([String; 1]),
}

impl FieldPath {
    /// The path to one field at the top, whatever characters its name has.
    pub fn of_field(name: &str) -> Self {
        Self(vec![PathStep::Field(name.to_owned())])
    }

    /// Whether it leads to the reply itself.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From the reply inwards.
    pub fn steps(&self) -> &[PathStep] {
        &self.0
    }

    /// Whether it has a `[]`, and so may lead to many values.
    pub fn enters_each_item(&self) -> bool {
        self.0.contains(&PathStep::Each)
    }

    /// This path, and then `steps`.
    pub fn join(&self, steps: &[PathStep]) -> Self {
        Self([&self.0, steps].concat())
    }

    /// The way to the first list that it enters with `[]`, or all of it if it enters none.
    pub fn up_to_first_list(&self) -> Self {
        self.0.iter().take_while(|step| **step != PathStep::Each).cloned().collect()
    }

    /// Each path that it starts with, from the empty one to itself.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        (0..=self.0.len()).map(|length| self.0.iter().take(length).cloned().collect())
    }

    /// The one value that it leads to. A path with `[]` has none.
    pub fn get<'a>(&self, json: &'a Json) -> Option<&'a Json> {
        self.0.iter().try_fold(json, |json, step| match (step, json) {
            (PathStep::Field(name), _) => json.get(name),
            (PathStep::Item(index), Json::Array(items)) => items.get(index.in_list_of(items.len())?),
            _ => None,
        })
    }

    /// Every value that it leads to, in order.
    pub fn values<'a>(&self, json: &'a Json) -> Vec<&'a Json> {
        let parts_of = |json: &'a Json, step: &PathStep| match (step, json) {
            (PathStep::Field(name), _) => Vec::from_iter(json.get(name)),
            (PathStep::Each, Json::Array(items)) => Vec::from_iter(items),
            (PathStep::Item(index), Json::Array(items)) => {
                Vec::from_iter(index.in_list_of(items.len()).and_then(|position| items.get(position)))
            }
            _ => Vec::new(),
        };
        self.0.iter().fold(vec![json], |found, step| found.into_iter().flat_map(|json| parts_of(json, step)).collect())
    }

    /// Whether it leads to a value, or into a list with no items.
    pub fn is_found_in(&self, json: &Json) -> bool {
        let lists = self.0.iter().enumerate().filter(|(_, step)| **step == PathStep::Each);
        let mut lists = lists.flat_map(|(length, _)| Self::from_iter(self.0.iter().take(length).cloned()).values(json));
        !self.values(json).is_empty() || lists.any(|list| matches!(list, Json::Array(items) if items.is_empty()))
    }

    /// Whether it leads to a `null`, or there is one on the way.
    pub fn meets_null_in(&self, json: &Json) -> bool {
        self.prefixes().any(|start| start.values(json).contains(&&Json::Null))
    }

    /// Puts `value` there, and replaces whatever stands in the way. `[]` is taken for the first item.
    pub fn set(&self, json: &mut Json, value: Json) {
        *json = with_value(&self.0, std::mem::replace(json, Json::Null), value);
    }

    /// The smallest reply that has `value` there.
    pub fn wrap(&self, value: Json) -> Json {
        with_value(&self.0, Json::Null, value)
    }

    /// The fields along it, whichever of them hold lists.
    pub fn names(&self) -> Vec<String> {
        let name = |step: &PathStep| if let PathStep::Field(name) = step { Some(name.clone()) } else { None };
        self.0.iter().filter_map(name).collect()
    }

    /// Visits every value that its [names](Self::names) lead to. Each list on the way, or at its end, is entered
    /// whether or not the path marks it, so that no amount is passed over for a missing `[]`.
    pub fn visit_each(&self, json: &mut Json, visit: &mut dyn FnMut(&mut Json)) {
        visit_each(&self.names(), json, visit);
    }
}

impl PathStep {
    /// The `[]` or `[N]` that `text` starts with, and the rest of it.
    pub fn parse_brackets(text: &str) -> Option<(Self, &str)> {
        let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
        if inside.is_empty() {
            return Some((Self::Each, rest));
        }
        let index: i16 = inside.parse().ok()?;
        let is_in_range = index == -1 || usize::try_from(index).is_ok_and(|index| index < limits::LIST_ITEMS);
        is_in_range.then_some((Self::Item(ItemIndex(index)), rest))
    }
}

impl ItemIndex {
    /// Its position in a list of `length` items. `None` if the list is too short.
    pub fn in_list_of(self, length: usize) -> Option<usize> {
        self.counted_from_start().or(length.checked_sub(1)).filter(|position| *position < length)
    }

    /// `None` for the last item.
    pub fn counted_from_start(self) -> Option<usize> {
        self.0.try_into().ok()
    }
}

fn with_value(steps: &[PathStep], json: Json, value: Json) -> Json {
    let Some((step, rest)) = steps.split_first() else { return value };
    if let PathStep::Field(name) = step {
        let mut entries = if let Json::Object(entries) = json { entries } else { [].into() };
        let inner = entries.remove(name).unwrap_or(Json::Null);
        entries.insert(name.clone(), with_value(rest, inner, value));
        return Json::Object(entries);
    }

    let mut items = if let Json::Array(items) = json { items } else { Vec::new() };
    let position = match step {
        PathStep::Item(index) => index.counted_from_start().unwrap_or(items.len().saturating_sub(1)),
        _ => 0,
    };
    items.resize(items.len().max(position + 1), Json::Null);
    let inner = items.remove(position);
    items.insert(position, with_value(rest, inner, value));
    Json::Array(items)
}

fn visit_each(names: &[String], json: &mut Json, visit: &mut dyn FnMut(&mut Json)) {
    match (json, names.split_first()) {
        (Json::Array(items), _) => items.iter_mut().for_each(|item| visit_each(names, item, visit)),
        (found, None) => visit(found),
        (Json::Object(entries), Some((name, rest))) => {
            if let Some(entry) = entries.get_mut(name) {
                visit_each(rest, entry, visit);
            }
        }
        _ => {}
    }
}

impl FromIterator<PathStep> for FieldPath {
    fn from_iter<T: IntoIterator<Item = PathStep>>(steps: T) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl FromStr for FieldPath {
    type Err = NotAPath;

    fn from_str(text: &str) -> Result<Self, NotAPath> {
        // The spellings of JSONPath and of JSON Pointer would be taken for names.
        if text.starts_with("$.") || text.starts_with('/') {
            return Err(NotAPath);
        }
        let mut steps = Vec::new();
        let mut rest = text.trim_start_matches('.');
        while let Some(first) = rest.chars().next() {
            let (step, after) = match first {
                '[' => PathStep::parse_brackets(rest).ok_or(NotAPath)?,
                '"' | '\'' => {
                    let (name, after) = rest.split_at(1).1.split_once(first).ok_or(NotAPath)?;
                    (PathStep::Field(name.to_owned()), after)
                }
                _ => match rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())) {
                    ("*", _) => return Err(NotAPath),
                    (name, after) => (PathStep::Field(name.to_owned()), after),
                },
            };
            steps.push(step);
            rest = after.trim_start_matches('.');
        }
        if steps.len() > limits::JSON_DEPTH { Err(NotAPath) } else { Ok(Self(steps)) }
    }
}

/// As a bundle writes it.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str(".");
        }
        for (position, step) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match step {
                PathStep::Field(name) if name.parse() == Ok(Self::of_field(name)) => write!(f, "{dot}{name}")?,
                PathStep::Field(name) if name.contains('"') => write!(f, "{dot}'{name}'")?,
                PathStep::Field(name) => write!(f, "{dot}\"{name}\"")?,
                PathStep::Each => f.write_str(EACH_MARK)?,
                PathStep::Item(index) => index.fmt(f)?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for ItemIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.0)
    }
}

impl From<Vec<StoredStep>> for FieldPath {
    fn from(stored: Vec<StoredStep>) -> Self {
        let mut steps = Vec::new();
        for step in stored {
            match step {
                StoredStep::Marked(text) => {
                    let name = text.trim_end_matches(EACH_MARK);
                    if !name.is_empty() {
                        steps.push(PathStep::Field(name.to_owned()));
                    }
                    steps.extend(std::iter::repeat_n(PathStep::Each, (text.len() - name.len()) / EACH_MARK.len()));
                }
                StoredStep::Item(index) => steps.push(PathStep::Item(index)),
                StoredStep::Unmarked([name]) => steps.push(PathStep::Field(name)),
            }
        }
        Self(steps)
    }
}

impl From<FieldPath> for Vec<StoredStep> {
    fn from(path: FieldPath) -> Self {
        let mut stored = Vec::new();
        for step in path.0 {
            match (step, stored.last_mut()) {
                (PathStep::Field(name), _) if name.is_empty() || name.ends_with(EACH_MARK) => {
                    stored.push(StoredStep::Unmarked([name]));
                }
                (PathStep::Field(name), _) => stored.push(StoredStep::Marked(name)),
                (PathStep::Each, Some(StoredStep::Marked(list))) => list.push_str(EACH_MARK),
                (PathStep::Each, _) => stored.push(StoredStep::Marked(EACH_MARK.to_owned())),
                (PathStep::Item(index), _) => stored.push(StoredStep::Item(index)),
            }
        }
        stored
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reads_back_as_it_was_written_and_as_it_was_stored() {
        for (text, stored) in [
            (".", "[]"),
            ("metadata.reference", r#"["metadata","reference"]"#),
            ("lines[].amount", r#"["lines[]","amount"]"#),
            ("[][].a b", r#"["[][]","a b"]"#),
            ("Payments[0].Lines[-1][]", r#"["Payments",0,"Lines",-1,"[]"]"#),
            (r#""@odata.id".c"#, r#"["@odata.id","c"]"#),
            (r#""ids[]"[].'a."b'"#, r#"[["ids[]"],"[]","a.\"b"]"#),
        ] {
            let path: FieldPath = text.parse().unwrap();
            assert_eq!(path.to_string(), text);
            assert_eq!(serde_json::to_string(&path).unwrap(), stored);
            assert_eq!(serde_json::from_str::<FieldPath>(stored).unwrap(), path);
        }
    }

    #[test]
    fn other_languages_for_paths_are_refused() {
        for text in ["$.items", "/data/id", "lines.*", "lines[*]", "lines[-2]", "lines[1000]", "a[b]", r#""unclosed"#] {
            assert_eq!(text.parse::<FieldPath>(), Err(NotAPath), "{text}");
        }
    }

    #[test]
    fn a_path_leads_to_its_values() {
        let json = Json::parse(r#"{"a": [{"n": 1}, {}, {"n": 3}], "none": [], "nothing": null}"#).unwrap();
        for (text, values, is_found) in [
            ("a[].n", "[1,3]", true),
            ("a[0].n", "[1]", true),
            ("a[-1].n", "[3]", true),
            ("nothing", "[null]", true),
            ("none[].n", "[]", true),
            ("nothing[].n", "[]", false),
            ("none[-1]", "[]", false),
            ("a[3]", "[]", false),
            ("a.n", "[]", false),
            ("a[].m", "[]", false),
            ("nothing.n", "[]", false),
        ] {
            let path: FieldPath = text.parse().unwrap();
            assert_eq!(serde_json::to_string(&path.values(&json)).unwrap(), values, "{text}");
            assert_eq!(path.is_found_in(&json), is_found, "{text}");
        }
    }

    #[test]
    fn a_value_that_is_set_is_found_there() {
        for (text, reply) in [("a.b", r#"{"a":{"b":7}}"#), ("a[1].b", r#"{"a":[null,{"b":7}]}"#), ("[-1]", "[7]")] {
            let path: FieldPath = text.parse().unwrap();
            assert_eq!(path.wrap(Json::from(7)).to_string(), reply);
            assert_eq!(path.get(&Json::parse(reply).unwrap()), Some(&Json::from(7)));
        }
    }
}
