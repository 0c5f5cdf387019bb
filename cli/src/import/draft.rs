//! One tool's draft.

use indexmap::IndexMap;

use super::names::{free_name, is_one_of, nearest_name};
use super::schema::Schema;
use super::types::guess;
use super::types::{Amount, Field, Fields, Kind, fit, money};
use super::yaml::{Entry, Node};

/// In a request or a rule, these would also mean Remit's own values.
const RESERVED: [&str; 8] = ["args", "cost", "key", "now", "principal", "task", "tenant", "workload"];
const KEY_FIELDS: &str = "idempotency_key idempotency_token";
/// The length of an idempotency key, unless `key` shortens it.
const KEY_CHARS: u64 = 64;

#[derive(Debug, Default)]
pub(crate) struct ToolDraft {
    pub(super) name: String,
    pub(super) description: String,
    /// What its source says of its duty, which may not be true.
    pub(super) hint: &'static str,
    /// The comments above it.
    pub(super) notes: Vec<String>,
    /// The keys of `call` that say what is called.
    pub(super) target: Vec<Entry>,
    /// The keys of `call` that follow the values.
    pub(super) options: Vec<Entry>,
    pub(super) returns: Option<Entry>,
    args: Fields,
    /// The values under each of `query`, `json` and the like.
    sent: IndexMap<&'static str, Vec<Entry>>,
    /// What must be settled before its request is right.
    problems: Vec<String>,
    key: Option<Node>,
}

impl ToolDraft {
    /// Returns the name that it gets. If its own is taken, `place` tells the two apart.
    pub(super) fn add_argument(&mut self, place: &str, name: &str, mut field: Field) -> String {
        let is_taken = |name: &str| RESERVED.contains(&name) || self.args.contains_key(name);
        let plain = nearest_name(name);
        let own = free_name(&if is_taken(&plain) { format!("{place}_{plain}") } else { plain }, is_taken);
        fit::fit(&mut field);
        self.args.insert(own.clone(), field);
        own
    }

    /// Takes an argument for one property of a body, and returns the entry that sends it.
    pub(super) fn add_property(&mut self, place: &str, name: &str, field: Field, of: &Schema<'_>) -> Entry {
        // A key that the model chose would let it make the system skip one action, or repeat another.
        if is_one_of(name, KEY_FIELDS) && matches!(field.kind, Kind::Text | Kind::Uuid) {
            if let Some(property) = of.properties().get(name) {
                self.set_key(None, property);
            }
            return sent_as(name, reference("key")).with_remark("A guess from its name, that it takes Remit's own key");
        }
        sent_as(name, reference(&self.add_argument(place, name, field)))
    }

    /// Puts a value under a key of `call`, such as `query`.
    pub(super) fn send(&mut self, key: &'static str, entry: Entry) {
        let entries = self.sent.entry(key).or_default();
        if entries.iter().any(|known| known.key == entry.key) {
            self.block(format!("Two values would go under `{key}` as `{}`. Keep one argument for it", entry.key));
        } else {
            entries.push(entry);
        }
    }

    /// Has the idempotency key sent as `schema` wants it, and in `header` if that is not the usual one.
    pub(super) fn set_key(&mut self, header: Option<&str>, schema: &Schema<'_>) {
        let mut keys = Vec::from_iter(header.map(|header| ("header", Node::text(header))));
        if matches!(schema.text("format"), Some("uuid" | "guid")) {
            keys.push(("form", Node::plain("uuid")));
        } else if let Some(most) =
            schema.get("maxLength").and_then(|most| most.as_u64()).filter(|most| *most < KEY_CHARS)
        {
            keys.push(("max_chars", Node::plain(most)));
        }
        if !keys.is_empty() {
            self.key = Some(Node::map(keys));
        }
    }

    /// Keeps the tool from running until a person has dealt with `problem`.
    pub(super) fn block(&mut self, problem: impl ToString) {
        self.problems.push(problem.to_string());
    }

    pub(super) fn to_entry(&self, system: &str) -> Entry {
        let mut args = self.args.clone();
        let amounts = money::settle(&mut args);
        let description = if amounts.is_some() && guess::names_minor_units(&self.description) {
            let note = format!("TODO: reword it, since the model gives whole units: {}", self.description);
            Entry::new("description", Node::text("An operation that sends an amount")).with_notes([note])
        } else {
            Entry::new("description", Node::text(&self.description))
        };
        let mut keys = vec![
            Entry::new("version", Node::plain(1)),
            // Empty, since any word would pass for the name of a team.
            Entry::new("owner", Node::plain("")).with_remark("TODO"),
            description,
            Entry::new("duty", Node::todo()).with_remark(format!("read, prepare, commit or compensate. {}", self.hint)),
            Entry::new("risk", Node::todo()).with_remark("low, medium or high"),
        ];
        if !args.is_empty() {
            keys.push(Entry::new("args", Node::Block(args.iter().map(|(name, field)| field.to_entry(name)).collect())));
        }
        if amounts.is_some() {
            keys.push(Entry::new("currency", Node::todo()).with_remark("A code such as USD, or a required argument"));
            keys.push(Entry::new("cost", Node::todo()).with_remark("A required amount, or {at_most: 500 USD}"));
        }
        keys.push(Entry::new("call", Node::Block(self.call(system, amounts))));
        keys.extend(self.returns.clone());
        Entry::new(&self.name, Node::Block(keys)).with_notes(&self.notes)
    }

    fn call(&self, system: &str, amounts: Option<Amount>) -> Vec<Entry> {
        let mut keys = vec![Entry::new("system", Node::text(system))];
        keys.extend(self.target.iter().cloned());
        keys.extend(self.sent.iter().map(|(key, entries)| Entry::new(key, Node::Block(entries.clone()))));
        keys.extend(self.options.iter().cloned());
        keys.extend(self.key.clone().map(|key| Entry::new("key", key)));
        // Never filled in, since the wrong one would move a hundred times the amount.
        keys.extend(amounts.map(|amounts| {
            Entry::new("money", Node::todo()).with_remark(match amounts {
                Amount::Integer => "A guess: minor_units, which sends 40.00 as 4000. Check the system's units",
                Amount::Number => "A guess: number, which sends 40.00. Check the system's units",
                Amount::Text => "A guess: decimal, which sends \"40.00\". Check the system's units",
            })
        }));
        if !self.problems.is_empty() {
            let problems = Node::List(self.problems.iter().map(|problem| Node::text(problem)).collect());
            keys.push(Entry::new("TODO", problems).with_remark("Settle these, and then delete this key"));
        }
        keys
    }
}

pub(super) fn reference(argument: &str) -> Node {
    Node::text(&format!("${argument}"))
}

/// A value under the system's own name for it, which is never read as `$format` or the like.
pub(super) fn sent_as(name: &str, value: Node) -> Entry {
    Entry::new(&name.replace('$', "$$"), value)
}

/// Text that is sent as it is.
pub(super) fn literal(text: &str) -> Node {
    Node::text(&text.replace('$', "$$"))
}
