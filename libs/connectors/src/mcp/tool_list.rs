//! The tools that a server has listed, and for how long that list may stand in for a new one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits;

use super::schema_pin;

/// One tool, as its server lists it.
#[derive(Clone, Debug)]
pub struct ListedTool {
    /// The server's name for it, which need not be the name of the bundle's tool.
    pub name: String,
    /// What to pin as a call's `schema`.
    pub digest: Digest,
    /// The server's whole entry for it, with its description and its input schema.
    pub definition: Json,
}

/// Every page of one listing.
#[derive(Debug)]
pub(crate) struct ToolList {
    tools: Vec<ListedTool>,
    /// Where two tools have one name, the first counts.
    positions: HashMap<String, usize>,
    bytes: usize,
    asked_at: Instant,
    /// The count of the session's [`ChangeCounter`] when the list was asked for.
    changes_before: u64,
}

/// Counts the signs that a session's last list may no longer hold. Clones share the count.
#[derive(Clone, Debug, Default)]
pub(super) struct ChangeCounter(Arc<AtomicU64>);

impl ListedTool {
    /// Whether its input schema is the one that `pinned` was made from, whatever the order of its `required` lists.
    pub fn has_schema(&self, pinned: Digest) -> bool {
        self.digest == pinned
            || self.definition.get("inputSchema").is_some_and(|schema| schema_pin::matches(schema, pinned))
    }

    fn of(definition: &Json) -> Option<Self> {
        let digest = schema_pin::digest(&schema_pin::sorted(definition.get("inputSchema")?));
        Some(Self { name: definition.get("name")?.as_text()?.to_owned(), digest, definition: definition.clone() })
    }
}

impl ToolList {
    /// Call it before the first page is asked for, so that a change during the listing counts against it.
    pub(super) fn begin(changes: &ChangeCounter) -> Self {
        Self {
            tools: Vec::new(),
            positions: HashMap::new(),
            bytes: 0,
            asked_at: Instant::now(),
            changes_before: changes.count(),
        }
    }

    pub(super) fn add_page(&mut self, definitions: &[Json], bytes: usize) {
        for tool in definitions.iter().filter_map(ListedTool::of) {
            // A page comes twice before its cursor shows that it does.
            if self.get(&tool.name).is_some_and(|first| first.definition == tool.definition) {
                continue;
            }
            self.positions.entry(tool.name.clone()).or_insert(self.tools.len());
            self.tools.push(tool);
        }
        self.bytes += bytes;
    }

    /// In the server's order.
    pub(crate) fn all(&self) -> &[ListedTool] {
        &self.tools
    }

    pub(crate) fn get(&self, name: &str) -> Option<&ListedTool> {
        self.tools.get(*self.positions.get(name)?)
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether it costs too much to fetch for each call.
    pub(super) fn is_long(&self) -> bool {
        self.bytes > limits::SHORT_TOOL_LIST_BYTES
    }

    /// Whether a call that came at `arrival` may be checked against this list, in place of one of its own.
    pub(super) fn is_fresh_for(&self, arrival: Instant, changes: &ChangeCounter) -> bool {
        self.is_long()
            && self.changes_before == changes.count()
            && arrival.saturating_duration_since(self.asked_at) < limits::LONG_TOOL_LIST_AGE.duration()
    }
}

impl ChangeCounter {
    /// Counts `message` if it says that the server's tools have changed.
    pub(super) fn observe(&self, message: &Json) {
        if message.get("method").and_then(Json::as_text) == Some("notifications/tools/list_changed") {
            self.increment();
        }
    }

    pub(super) fn increment(&self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }

    fn count(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }
}
