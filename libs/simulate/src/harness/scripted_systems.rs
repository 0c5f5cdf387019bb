//! Systems that answer as they are told to.

use std::sync::{Mutex, MutexGuard, PoisonError};

use remit_bundle::scenario::LookupRecords;
use remit_connectors::access::SystemAccess;
use remit_connectors::reply::RawReply;
use remit_connectors::stand_in::StandIn;
use remit_contract::language::request::SystemRequest;
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::Tool;
use remit_types::json::Json;
use remit_types::names::LookupName;
use remit_types::outcome::State;
use remit_types::time::Period;

/// Stands in for every system: lookups find its records, and each call gets the reply that was last scripted.
#[derive(Debug)]
pub(crate) struct ScriptedSystems(Mutex<Script>);

#[derive(Debug)]
struct Script {
    records: LookupRecords,
    reply: RawReply,
    calls: usize,
}

impl ScriptedSystems {
    pub(crate) fn new(records: LookupRecords) -> Self {
        Self(Mutex::new(Script { records, reply: RawReply::new(State::Committed, ""), calls: 0 }))
    }

    pub(crate) fn update_records(&self, records: &LookupRecords) {
        self.script().records.extend(records.clone());
    }

    pub(crate) fn replace_records(&self, records: LookupRecords) {
        self.script().records = records;
    }

    pub(crate) fn records(&self) -> LookupRecords {
        self.script().records.clone()
    }

    pub(crate) fn calls_received(&self) -> usize {
        self.script().calls
    }

    /// As `will_answer`, but `state` wins over what `body` says of how the call ended.
    pub(crate) fn will_end_as(&self, state: State, body: Option<&Json>, tool: &Tool) {
        let mut body = body.cloned();
        if let Some((body, outcomes)) = body.as_mut().zip(tool.outcomes())
            && outcomes.state_of(Some(body)) != state
        {
            outcomes.field.set(body, Json::Null);
        }
        self.will_answer(state, body.as_ref(), tool);
        self.script().reply.is_sketch = true;
    }

    /// Gives the reply that was last scripted these headers.
    pub(crate) fn set_headers(&self, headers: Json) {
        self.script().reply.headers = headers;
    }

    /// Without a `body`, the reply is an empty one. If it does not say how the call ended, `state` is put in.
    pub(crate) fn will_answer(&self, mut state: State, body: Option<&Json>, tool: &Tool) {
        let is_sketch = body.is_none();
        let mut body = body.cloned().unwrap_or_else(|| match &tool.returns.shape {
            ResultShape::Record => Json::Object([].into()),
            ResultShape::Text => Json::from(""),
            ResultShape::Rows { list, .. } => list.path().wrap(Json::Array(Vec::new())),
        });
        if let Some(outcomes) = tool.outcomes()
            && let Some((word, _)) = outcomes.states.iter().find(|(_, meaning)| **meaning == state)
            && outcomes.field.get(&body).is_none_or(|word| *word == Json::Null)
        {
            outcomes.field.set(&mut body, Json::from(word.as_str()));
            state = State::Committed;
        }
        self.script().reply = RawReply { is_sketch, ..RawReply::new(state, "the scenario says so").with_body(body) };
    }

    /// The reply has no body but the system's `words`, if it had any.
    pub(crate) fn will_fail(&self, state: State, words: Option<&str>) {
        self.script().reply = RawReply { body: words.map(Json::from), ..RawReply::new(state, "its receipt says so") };
    }

    pub(crate) fn will_slow_down(&self, wait: Period) {
        self.script().reply = RawReply::slow_down(wait);
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StandIn for ScriptedSystems {
    fn record(&self, lookup: &LookupName, params: &[String]) -> Option<Json> {
        self.script().records.get(&(lookup.clone(), params.to_vec())).cloned()
    }

    fn answer(&self, _: &SystemRequest, access: SystemAccess<'_>) -> RawReply {
        match access {
            // An answer would settle the action in the background, at a moment that no step has chosen.
            SystemAccess::Lookup => {
                RawReply::new(State::FailedBeforeEffect, "no reconcile query is answered in a scenario")
            }
            _ => {
                let mut script = self.script();
                script.calls += 1;
                script.reply.clone()
            }
        }
    }
}
