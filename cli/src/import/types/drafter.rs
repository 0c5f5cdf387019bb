//! From a JSON Schema to a type.

use std::ptr;

use serde_json::Value;

use super::{Encoding, Field, Fields, Kind, constraints, guess, union};
use crate::import::prose::{self, ARGUMENT_CHARS};
use crate::import::schema::Schema;

/// A record takes two of the 32 levels that a bundle's YAML may have.
const DEPTH: usize = 12;
/// The most schemas that are read for one body or parameter, since references can fan out without end.
const SCHEMAS: usize = 10_000;
/// These can add properties, or make them required.
const CONDITIONS: [&str; 4] = ["if", "dependentSchemas", "dependentRequired", "dependencies"];

const UNREAD: &str =
    "TODO: its schema is too large to read. Write out any money or address in it, or no rule sees them";
const NO_NULL: &str = "A null counts as left out. To send one, write `null` in its place under `call`";

/// Drafts the type of one body or parameter.
#[derive(Debug)]
pub(in crate::import) struct TypeDrafter<'a> {
    encoding: Encoding,
    /// Amounts are looked for only where a request may move them.
    may_move_money: bool,
    /// The schemas around the one that is being read.
    enclosing: Vec<&'a Value>,
    schemas_left: usize,
}

impl<'a> TypeDrafter<'a> {
    pub(in crate::import) fn new(encoding: Encoding, may_move_money: bool) -> Self {
        Self { encoding, may_move_money, enclosing: Vec::new(), schemas_left: SCHEMAS }
    }

    /// The type of a value that is called `name`.
    pub(in crate::import) fn field(&mut self, name: &str, schema: &Schema<'a>) -> Field {
        let mut field = self.draft(schema);
        guess::by_name(name, schema, self.may_move_money, &mut field);
        let mut description = prose::shorten(schema.text("description").unwrap_or_default(), ARGUMENT_CHARS);
        prose::append(&mut description, &field.description);
        Field { description, ..field }
    }

    fn draft(&mut self, schema: &Schema<'a>) -> Field {
        let origin = schema.origin();
        if origin.is_some_and(|origin| self.enclosing.iter().any(|outer| ptr::eq(*outer, origin))) {
            return Field::noted(
                Kind::Json(Vec::new()),
                "`json`, as its schema holds itself. Write out the levels that you need",
            );
        }
        let is_single = schema.types().is_some() && !schema.may_be("object") && !schema.may_be("array");
        if !is_single && (self.schemas_left == 0 || self.enclosing.len() >= DEPTH) {
            return Field::noted(Kind::Json(Vec::new()), UNREAD);
        }
        let Some(alternatives) = schema.alternatives() else { return Field::noted(Kind::Json(Vec::new()), UNREAD) };
        self.schemas_left = self.schemas_left.saturating_sub(alternatives.len());

        let depth = self.enclosing.len();
        self.enclosing.extend(origin);
        let field = self.any_of(&alternatives);
        self.enclosing.truncate(depth);
        field
    }

    fn any_of(&mut self, alternatives: &[Schema<'a>]) -> Field {
        if let Some(reference) = alternatives.iter().find_map(|schema| schema.broken) {
            let note =
                format!("TODO: `{reference}` cannot be followed. Write its type, or import a file that holds it");
            return Field::noted(Kind::Todo, note);
        }
        let mut fields = Vec::new();
        for schema in alternatives.iter().filter(|schema| !schema.takes_nothing()) {
            let Some(types) = schema.types() else {
                let kind = if self.encoding == Encoding::Json { Kind::Json(Vec::new()) } else { Kind::Text };
                fields.push(Field::noted(kind, "No type is described. Give it one if you can"));
                continue;
            };
            fields.extend(types.into_iter().filter(|kind| *kind != "null").map(|kind| self.of_type(kind, schema)));
        }

        let mut field = union::join(fields, self.encoding);
        let takes_null = alternatives.iter().any(|schema| schema.is("nullable") || schema.may_be("null"));
        let null_is_default = alternatives.iter().any(|schema| schema.get("default") == Some(&Value::Null));
        if takes_null && !null_is_default && self.encoding == Encoding::Json {
            field.note(NO_NULL);
        }
        field
    }

    fn of_type(&mut self, kind: &str, schema: &Schema<'a>) -> Field {
        let mut field = match kind {
            "string" => string(schema),
            "integer" => Field::of(Kind::Integer),
            "number" => Field::of(Kind::Decimal),
            "boolean" => Field::of(Kind::Boolean),
            "array" => self.list(schema),
            "object" => self.object(schema),
            other => Field::noted(Kind::Todo, format!("TODO: `{other}` is no type of JSON Schema. Write its type")),
        };
        constraints::add(schema, &mut field);
        field
    }

    fn list(&mut self, schema: &Schema<'a>) -> Field {
        let is_tuple = schema.get("prefixItems").is_some() || schema.get("items").is_some_and(Value::is_array);
        let item = if is_tuple {
            Field::noted(
                Kind::Json(Vec::new()),
                "Each position has its own type. To bound them, send a list of arguments",
            )
        } else {
            self.draft(&schema.inner("items"))
        };
        let mut field =
            Field { notes: item.notes, ..Field::of(Kind::List { of: Box::new(item.kind), max_items: None }) };
        field.notes.retain(|note| note != NO_NULL);
        if item.pattern.is_some() {
            field.note("Its items have a pattern, which a list's type cannot hold. Bound them in a profile");
        }
        field
    }

    fn object(&mut self, schema: &Schema<'a>) -> Field {
        let others = schema.inner("additionalProperties");
        let is_closed = others.takes_nothing() && schema.get("patternProperties").is_none();
        let has_properties = schema.all("properties").filter_map(Value::as_object).any(|all| !all.is_empty());
        if !has_properties && !is_closed {
            return self.map(&others);
        }

        let mut field = Field::of(Kind::Record(self.fields(schema)));
        if !is_closed && (others.origin().is_some() || schema.get("patternProperties").is_some()) {
            field.note("It takes other keys too. Add any that you need");
        }
        if let Some(key) = CONDITIONS.iter().find(|key| schema.get(key).is_some()) {
            field
                .note(format!("TODO: what its schema says under `{key}` is not drafted. Add the fields that you need"));
        }
        if schema.get("discriminator").is_some() && schema.get("oneOf").or(schema.get("anyOf")).is_none() {
            field.note("TODO: it may have subtypes with more fields. Add those that you need");
        }
        field
    }

    fn map(&mut self, values: &Schema<'a>) -> Field {
        let is_described = values.types().is_some() || values.get("oneOf").or(values.get("anyOf")).is_some();
        if values.takes_nothing() || !is_described && values.broken.is_none() {
            return Field::noted(
                Kind::Json(Vec::new()),
                "No fields are described. For rules to see them, write a `record`",
            );
        }
        let mut value = self.draft(values);
        value.notes.retain(|note| note != NO_NULL);
        if values.is("nullable") || values.may_be("null") {
            value.note("A map cannot hold a null. To send one, make it `json`");
        }
        Field { notes: value.notes, ..Field::of(Kind::Map(Box::new(value.kind))) }
    }

    fn fields(&mut self, schema: &Schema<'a>) -> Fields {
        let properties = schema.properties();
        let required = schema.required();
        let mut fields = Fields::new();
        for (name, property) in &properties {
            if property.is("readOnly") || property.takes_nothing() {
                continue;
            }
            let mut field = self.field(guess::meaning_of(name, properties.keys().copied()), property);
            field.optional = !required.contains(name) && !property.is("required");
            if self.encoding == Encoding::Xml && !is_plain_element(name, property) {
                field.block("it has a form of its own in XML. Give it a type, and write that form under `xml`");
            }
            fields.insert((*name).to_owned(), field);
        }
        for name in required.into_iter().filter(|name| !properties.contains_key(name)) {
            let note = "It is required, and not described. Give it a type if you can";
            fields.insert(name.to_owned(), Field::noted(Kind::Json(Vec::new()), note));
        }
        fields
    }
}

fn string(schema: &Schema<'_>) -> Field {
    if let Some(values) = schema.values() {
        return words(&values);
    }
    Field::of(match schema.text("format").unwrap_or_default() {
        "email" => Kind::Email,
        "uri" | "url" => Kind::Url,
        "date" => Kind::Date,
        "date-time" => Kind::Datetime,
        "uuid" | "uuid4" | "guid" => Kind::Uuid,
        "path" | "file-path" | "directory-path" => Kind::Path,
        _ => Kind::Text,
    })
}

fn words(values: &[&Value]) -> Field {
    let spell = |value: &&Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let words = Vec::from_iter(values.iter().filter(|value| !value.is_null()).map(spell));
    if words.is_empty() {
        return Field::noted(Kind::Todo, "TODO: no text fits its schema. Write its type");
    }
    let mut field = Field::of(Kind::Enum(words));
    if values.iter().any(|value| value.is_number() || value.is_boolean()) {
        field.note("TODO: some of these were not quoted, so `1.10` may have become `1.1`. Check their spelling");
    }
    field
}

/// Whether XML has it as elements of its own name, which is how a record's field is sent.
fn is_plain_element(name: &str, property: &Schema<'_>) -> bool {
    let hints = property.get("xml").into_iter().chain(property.inner("items").get("xml"));
    hints.filter_map(Value::as_object).flatten().all(|(key, value)| key == "name" && value == name || *value == false)
}
