//! Takes the parts that some paths name out of JSON, in the shape that they had, and nothing beside them.

use std::collections::BTreeMap;

use crate::field_path::{FieldPath, PathStep};
use crate::json::{Json, JsonError};

/// JSON that can be read part by part, whether it has been parsed or is still text.
pub trait JsonNode: Copy {
    /// What sort of value it is.
    fn kind(self) -> JsonKind;

    /// The fields that `is_wanted`. Anything but an object has none.
    fn fields(self, is_wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Self>, JsonError>;

    /// Visits the items of a list in order. Anything else has none.
    fn for_each_item(self, visit: &mut dyn FnMut(Self) -> Result<(), JsonError>) -> Result<(), JsonError>;

    /// The whole value. The memory that parsing it takes comes out of `memory` first.
    fn to_json(self, memory: &mut MemoryLeft) -> Result<Json, JsonError>;

    /// The one value that `path` leads to.
    fn at(self, path: &FieldPath) -> Result<Option<Self>, JsonError> {
        let mut found = Some(self);
        for step in path.steps() {
            let Some(node) = found else { break };
            found = match step {
                PathStep::Field(name) => node.fields(|field| field == name)?.into_values().next(),
                PathStep::Item(index) => index.in_list_of(length_of(node)?).map_or(Ok(None), |at| item_at(node, at))?,
                PathStep::Each => None,
            };
        }
        Ok(found)
    }

    /// Whether an object on the way lacks the next field of `path`. A way that ends at anything else, such as the `null`
    /// beside an error, shows a reply of another shape.
    fn leaves_out(self, path: &FieldPath) -> Result<bool, JsonError> {
        let mut last_found = self;
        for start in path.prefixes() {
            match self.at(&start)? {
                Some(found) => last_found = found,
                None => return Ok(last_found.kind() == JsonKind::Object),
            }
        }
        Ok(false)
    }
}

/// The sorts of value that paths tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonKind {
    /// `null`
    Null,
    /// A string, a number or a boolean.
    Scalar,
    /// A list.
    Array,
    /// An object.
    Object,
}

/// How many more bytes of memory the parts of one reply may take.
#[derive(Debug)]
pub struct MemoryLeft(pub usize);

impl MemoryLeft {
    /// Fails, and takes nothing, if there are not so many.
    pub fn take(&mut self, bytes: usize) -> Result<(), JsonError> {
        self.0 = self.0.checked_sub(bytes).ok_or(JsonError::TooLarge)?;
        Ok(())
    }
}

/// The parts of `node` that `paths` lead to. `None` if they lead to nothing in it.
///
/// An item that a path names by its position stays at that position, with `null` for the unnamed items before it.
pub fn pick(node: impl JsonNode, paths: &[&[PathStep]], memory: &mut MemoryLeft) -> Result<Option<Json>, JsonError> {
    if paths.iter().any(|path| path.is_empty()) {
        return node.to_json(memory).map(Some);
    }
    let enters_a_list = |path: &&[PathStep]| !matches!(path, [PathStep::Field(_), ..]);
    match node.kind() {
        JsonKind::Null => Ok(Some(Json::Null)),
        JsonKind::Array if paths.iter().any(enters_a_list) => pick_items(node, paths, memory).map(Some),
        JsonKind::Object if !paths.iter().all(enters_a_list) => pick_fields(node, paths, memory).map(Some),
        JsonKind::Scalar if !paths.iter().all(enters_a_list) => Ok(None),
        _ if paths.is_empty() || stands_for_nothing(node, memory)? => Ok(None),
        _ => Err(JsonError::UnexpectedShape),
    }
}

/// Systems mix these up: PHP writes an empty object as `[]`, and others write no list as `{}`, `""` or `false`.
fn stands_for_nothing(node: impl JsonNode, memory: &mut MemoryLeft) -> Result<bool, JsonError> {
    Ok(match node.kind() {
        JsonKind::Null => true,
        JsonKind::Array => length_of(node)? == 0,
        JsonKind::Object => node.fields(|_| true)?.is_empty(),
        JsonKind::Scalar => matches!(node.to_json(memory)?.as_plain_text(), Some("" | "false")),
    })
}

/// The rest of each path that starts with the field `name`.
pub fn paths_below<'a>(paths: &[&'a [PathStep]], name: &str) -> Vec<&'a [PathStep]> {
    let below = |path: &&'a [PathStep]| match path {
        [PathStep::Field(first), rest @ ..] if first == name => Some(rest),
        _ => None,
    };
    paths.iter().filter_map(below).collect()
}

fn pick_fields(node: impl JsonNode, paths: &[&[PathStep]], memory: &mut MemoryLeft) -> Result<Json, JsonError> {
    let fields = node.fields(|name| !paths_below(paths, name).is_empty())?;
    memory.take(Json::object_bytes(fields.len()) + fields.keys().map(String::len).sum::<usize>())?;
    let mut kept = BTreeMap::new();
    for (name, field) in fields {
        if let Some(part) = pick(field, &paths_below(paths, &name), memory)? {
            kept.insert(name, part);
        }
    }
    Ok(Json::Object(kept))
}

fn pick_items(node: impl JsonNode, paths: &[&[PathStep]], memory: &mut MemoryLeft) -> Result<Json, JsonError> {
    let indexes = Vec::from_iter(paths.iter().filter_map(|path| match path {
        [PathStep::Item(index), ..] => Some(*index),
        _ => None,
    }));
    let length = if indexes.is_empty() { 0 } else { length_of(node)? };
    let padded_length = indexes.iter().filter_map(|index| index.counted_from_start()).max().unwrap_or(0);

    let mut kept = Vec::new();
    let mut position = 0;
    node.for_each_item(&mut |item| {
        let below = Vec::from_iter(paths.iter().filter_map(|path| match path {
            [PathStep::Each, rest @ ..] => Some(rest),
            [PathStep::Item(index), rest @ ..] if index.in_list_of(length) == Some(position) => Some(rest),
            _ => None,
        }));
        if !below.is_empty() || position < padded_length {
            memory.take(Json::object_bytes(0))?;
            kept.push(pick(item, &below, memory)?.unwrap_or(Json::Null));
        }
        position += 1;
        Ok(())
    })?;
    Ok(Json::Array(kept))
}

fn length_of(node: impl JsonNode) -> Result<usize, JsonError> {
    let mut length = 0;
    node.for_each_item(&mut |_| {
        length += 1;
        Ok(())
    })?;
    Ok(length)
}

fn item_at<N: JsonNode>(node: N, position: usize) -> Result<Option<N>, JsonError> {
    let mut found = None;
    let mut next_position = 0;
    node.for_each_item(&mut |item| {
        if next_position == position {
            found = Some(item);
        }
        next_position += 1;
        Ok(())
    })?;
    Ok(found)
}

impl JsonNode for &Json {
    fn kind(self) -> JsonKind {
        match self {
            Json::Null => JsonKind::Null,
            Json::Array(_) => JsonKind::Array,
            Json::Object(_) => JsonKind::Object,
            Json::Bool(_) | Json::Number(_) | Json::String(_) => JsonKind::Scalar,
        }
    }

    fn fields(self, is_wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Self>, JsonError> {
        let Json::Object(entries) = self else { return Ok(BTreeMap::new()) };
        Ok(entries.iter().filter(|(name, _)| is_wanted(name)).map(|(name, value)| (name.clone(), value)).collect())
    }

    fn for_each_item(self, visit: &mut dyn FnMut(Self) -> Result<(), JsonError>) -> Result<(), JsonError> {
        if let Json::Array(items) = self { items.iter().try_for_each(visit) } else { Ok(()) }
    }

    /// Its memory was counted when it was parsed.
    fn to_json(self, _: &mut MemoryLeft) -> Result<Json, JsonError> {
        Ok(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: &str = r#"{"meta": {"name": "web", "owner": null, "token": "secret"}, "phase": "secret",
        "containers": [{"image": "a", "env": "secret"}, "secret", {"env": "secret"}, {"image": "d", "env": "secret"}]}"#;

    #[test]
    fn parts_keep_their_shape_and_nothing_beside_them_is_taken() {
        for (paths, expected) in [
            (&["meta.name"][..], r#"{"meta":{"name":"web"}}"#),
            (&["meta.owner.name", "meta.absent"], r#"{"meta":{"owner":null}}"#),
            (&["phase.name"], "{}"),
            (&["containers[].image"], r#"{"containers":[{"image":"a"},null,{},{"image":"d"}]}"#),
            (&["containers[3].image"], r#"{"containers":[null,null,null,{"image":"d"}]}"#),
            (&["containers[0].image", "containers[-1].image"], r#"{"containers":[{"image":"a"},{"image":"d"}]}"#),
        ] {
            let paths = Vec::from_iter(paths.iter().map(|path| path.parse::<FieldPath>().unwrap()));
            let steps = Vec::from_iter(paths.iter().map(FieldPath::steps));
            let pod = Json::parse(POD).unwrap();
            let picked = pick(&pod, &steps, &mut MemoryLeft(usize::MAX)).unwrap().unwrap();
            assert_eq!(picked.to_string(), expected);
            for path in &paths {
                assert_eq!(path.values(&picked), path.values(&pod), "{path}");
            }
        }
    }

    #[test]
    fn one_value_for_a_list_or_a_list_for_one_value_is_not_dropped_in_silence() {
        for (path, value, is_refused) in [
            ("a.b", r#"[{"b": 1}]"#, true),
            ("a[].b", r#"{"b": 1}"#, true),
            ("a[]", r#""b""#, true),
            ("a[0]", "1", true),
            ("a.b", "[]", false),
            ("a[].b", "{}", false),
            ("a[]", "false", false),
            ("a[]", r#""""#, false),
        ] {
            let path: FieldPath = path.parse().unwrap();
            let json = Json::object([("a", Json::parse(value).unwrap())]);
            let picked = pick(&json, &[path.steps()], &mut MemoryLeft(usize::MAX));
            assert_eq!(matches!(picked, Err(JsonError::UnexpectedShape)), is_refused, "{path} in {json}");
        }
    }

    #[test]
    fn only_an_object_leaves_a_field_out() {
        for (json, expected) in [
            ("{}", true),
            (r#"{"a": {}}"#, true),
            (r#"{"a": {"b": 1}}"#, false),
            (r#"{"a": null}"#, false),
            (r#"{"a": [{"b": 1}]}"#, false),
        ] {
            assert_eq!(Json::parse(json).unwrap().leaves_out(&"a.b".parse().unwrap()).unwrap(), expected, "{json}");
        }
    }
}
