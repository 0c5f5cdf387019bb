//! A decision point outside Remit: OPA's data API, or an AuthZEN access evaluation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use remit_bundle::Bundle;
use remit_connectors::{Endpoint, Surroundings};
use remit_contract::decision::Action;
use remit_contract::{
    ActionId, DecisionPoint, Denial, Digest, Json, Lineage, OutsideDecision, Period, Protocol, ReasonCode, Ruling,
    Timestamp, Value, limits,
};

use crate::question::Question;

#[derive(Debug)]
pub struct Outside {
    bundle: Arc<Bundle>,
    trust_domain: String,
    endpoint: Endpoint,
    protocol: Protocol,
    max_age: Option<Period>,
    /// By question, for reads that have a fallback. Losing it allows nothing.
    allowed: Mutex<HashMap<Digest, (Timestamp, OutsideDecision)>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the decision point gave no answer: {0}")]
pub struct NoAnswer(String);

impl NoAnswer {
    /// Finishes "Remit could not …".
    pub const WHAT_FAILED: &str = "get a current answer from the organisation's decision point";
}

impl Outside {
    /// `None` if the bundle names no decision point.
    pub fn connect(
        bundle: Arc<Bundle>,
        trust_domain: &str,
        surroundings: Surroundings<'_>,
    ) -> Result<Option<Self>, String> {
        let Some(DecisionPoint { protocol, system, max_age }) = bundle.decision_point.clone() else { return Ok(None) };
        let endpoint = Endpoint::connect(&system, surroundings)
            .map_err(|problem| format!("the decision point cannot be set up: {problem}"))?;
        Ok(Some(Self {
            bundle,
            trust_domain: trust_domain.to_owned(),
            endpoint,
            protocol,
            max_age,
            allowed: Mutex::default(),
        }))
    }

    pub async fn consult(
        &self,
        id: &ActionId,
        lineage: &Lineage,
        action: &Action,
        now: Timestamp,
    ) -> Result<Result<OutsideDecision, Denial>, NoAnswer> {
        let question = evaluation(Question::new(&self.bundle, &self.trust_domain, lineage, action));
        let key = Digest::of("question", [question.to_string()]);
        match self.ask(id, question, now).await {
            Ok((decision, _)) if decision.allowed => {
                if action.fallback.is_some() {
                    self.remember(key, &decision, now);
                }
                Ok(Ok(decision))
            }
            Ok((decision, answer)) => {
                self.cache().remove(&key);
                let denial = denial(Ruling { outside: Some(decision), ..action.ruling.clone() }, answer);
                Ok(Err(Denial { records: action.records.clone(), ..denial }))
            }
            Err(failure) => {
                let lasts = action.fallback.as_ref().map(|fallback| fallback.lasts).unwrap_or_default();
                let Some((then, decision)) = self.cache().get(&key).filter(|(then, _)| now < *then + lasts).cloned()
                else {
                    return Err(failure);
                };
                tracing::warn!(action = %id, %failure, "a read runs on a cached decision");
                Ok(Ok(OutsideDecision { at: now, cached_from: Some(then), ..decision }))
            }
        }
    }

    /// Also gives the whole answer, for auditors.
    async fn ask(&self, id: &ActionId, question: Json, now: Timestamp) -> Result<(OutsideDecision, Json), NoAnswer> {
        let (body, query) = match self.protocol {
            // OPA would otherwise take a failed function for a rule that does not match.
            Protocol::Opa => (Json::object([("input", question)]), &[("strict-builtin-errors", "true")][..]),
            Protocol::Authzen => (question, &[][..]),
        };
        let answer = self.endpoint.post(query, &[("x-request-id", id.as_str())], body).await.map_err(NoAnswer)?;
        let (verdict, details) = match (self.protocol, answer.get("result")) {
            (Protocol::Authzen, _) => (answer.get("decision"), answer.get("context")),
            (Protocol::Opa, Some(result @ Json::Object(_))) => (result.get("allow"), Some(result)),
            (Protocol::Opa, result) => (result, None),
        };
        let decision = OutsideDecision {
            // In OPA, a rule that does not match has no value at all.
            allowed: verdict == Some(&Json::Bool(true)),
            id: answer
                .get("decision_id")
                .and_then(Json::as_text)
                .filter(|it| it.len() <= limits::NAME_BYTES)
                .map(Into::into),
            as_of: details.and_then(|details| details.get("as_of")?.as_text()?.parse().ok()),
            at: now,
            cached_from: None,
            reported_by: None,
        };
        if verdict.is_none() {
            tracing::warn!(action = %id, "the decision point's rule is undefined, which denies. Check its URL, or give it a default");
        }
        if decision.allowed {
            self.require_fresh(decision.as_of, now)?;
        }
        Ok((decision, answer))
    }

    fn require_fresh(&self, as_of: Option<Timestamp>, now: Timestamp) -> Result<(), NoAnswer> {
        match (self.max_age, as_of) {
            (None, _) => Ok(()),
            (Some(age), Some(as_of)) if (now - age..=now + limits::CLOCK_SKEW).contains(&as_of) => Ok(()),
            (Some(age), Some(as_of)) => Err(NoAnswer(format!("its data is as of {as_of}, and `max_age` is {age}"))),
            (Some(_), None) => Err(NoAnswer("`max_age` is set, and it gives no `as_of` in RFC 3339 form".to_owned())),
        }
    }

    fn remember(&self, key: Digest, decision: &OutsideDecision, now: Timestamp) {
        let mut cache = self.cache();
        if cache.len() >= limits::CACHED_DECISIONS {
            cache.retain(|_, (then, _)| now < *then + limits::CACHED_DECISION_AGE);
            // Room for many more, so that this is seldom done.
            let excess = Vec::from_iter(cache.keys().copied().skip(limits::CACHED_DECISIONS / 2));
            excess.iter().for_each(|key| drop(cache.remove(key)));
        }
        cache.insert(key, (now, decision.clone()));
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<Digest, (Timestamp, OutsideDecision)>> {
        self.allowed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The request of AuthZEN 1.0, which is also OPA's input.
fn evaluation(Question { principal, roles, tool, system, context }: Question<'_>) -> Json {
    let text = |it: &dyn ToString| Json::String(it.to_string());
    let roles = Json::object([("roles", Json::Array(roles.iter().map(|role| text(role)).collect()))]);
    let classes = Json::object([("duty", text(&tool.duty)), ("risk", text(&tool.risk))]);
    Json::object([
        ("subject", Json::object([("type", "principal".into()), ("id", text(&principal)), ("properties", roles)])),
        ("action", Json::object([("name", text(&tool.name)), ("properties", classes)])),
        ("resource", Json::object([("type", "system".into()), ("id", text(system))])),
        ("context", Value::Record(context).to_json()),
    ])
}

fn denial(ruling: Ruling, answer: Json) -> Denial {
    let message =
        "The organisation's decision point forbids this. Do not try another way; tell the person you act for.";
    Denial::new(ReasonCode::PolicyDenied, "decision_point", message)
        .explained("decision_point", "it must answer true", [("its answer".to_owned(), answer)].into())
        .ruled(ruling)
}
