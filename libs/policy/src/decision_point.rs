//! A decision point outside Remit: OPA's data API, or an AuthZEN access evaluation.

use std::sync::Arc;

use remit_config::bundle::Bundle;
use remit_config::decision_point::{DecisionPoint, DecisionProtocol};
use remit_connectors::environment::ConnectorContext;
use remit_connectors::json_endpoint::JsonEndpoint;
use remit_contract::decision::Action;
use remit_contract::language::value::Value;
use remit_contract::task::lineage::Lineage;
use remit_types::cache::Cache;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, ReasonCode};
use remit_types::policy_decision::{ExternalDecision, PolicyDecision};
use remit_types::time::{Period, Timestamp};

use crate::input::PolicyInput;

/// Asks the bundle's decision point about actions, and caches the answers that a fallback may use.
#[derive(Debug)]
pub struct DecisionPointClient {
    bundle: Arc<Bundle>,
    trust_domain: String,
    endpoint: JsonEndpoint,
    protocol: DecisionProtocol,
    max_age: Option<Period>,
    /// The decisions that allowed a read with a fallback, by the digest of their request. Losing one allows nothing.
    allowed: Cache<Digest, ExternalDecision>,
}

/// The decision point gave no usable answer, so the action is neither allowed nor denied.
#[derive(Debug, thiserror::Error)]
#[error("the decision point gave no answer: {0}")]
pub struct DecisionPointError(String);

impl DecisionPointError {
    /// Finishes "Remit could not …".
    pub const WHAT_FAILED: &str = "get a current answer from the organisation's decision point";
}

impl DecisionPointClient {
    /// `None` if the bundle names no decision point.
    pub fn connect(
        bundle: Arc<Bundle>,
        trust_domain: &str,
        context: ConnectorContext<'_>,
    ) -> Result<Option<Self>, String> {
        let Some(DecisionPoint { protocol, system, max_age }) = bundle.decision_point.clone() else { return Ok(None) };
        let endpoint = JsonEndpoint::connect(&system, context)
            .map_err(|problem| format!("the decision point cannot be set up: {problem}"))?;
        Ok(Some(Self {
            bundle,
            trust_domain: trust_domain.to_owned(),
            endpoint,
            protocol,
            max_age,
            allowed: Cache::new(limits::CACHED_DECISIONS).with_max_age(limits::CACHED_DECISION_AGE.duration()),
        }))
    }

    /// Asks whether `action` is allowed. If no answer comes, a read with a fallback may run on a recent cached one.
    pub async fn decide(
        &self,
        id: &ActionId,
        lineage: &Lineage,
        action: &Action,
        now: Timestamp,
    ) -> Result<Result<ExternalDecision, Denial>, DecisionPointError> {
        let body = request_body(PolicyInput::new(&self.bundle, &self.trust_domain, lineage, action));
        let key = Digest::of("question", [body.to_string()]);
        let (decision, answer) = match self.ask(id, body, now).await {
            Ok(answered) => answered,
            Err(failure) => {
                let Some(cached) = self.cached(key, action, now) else { return Err(failure) };
                tracing::warn!(action = %id, %failure, "a read runs on a cached decision");
                return Ok(Ok(cached));
            }
        };

        if !decision.allowed {
            // An earlier "yes" must not stand in during an outage once the answer has become "no".
            self.allowed.remove(&key);
            let denial = denial(PolicyDecision { external: Some(decision), ..action.policy_decision.clone() }, answer);
            return Ok(Err(Denial { records: action.records.clone(), ..denial }));
        }
        if action.fallback.is_some() {
            self.allowed.replace(key, decision.clone(), 1);
        }
        Ok(Ok(decision))
    }

    /// Also gives the whole answer, for auditors.
    async fn ask(
        &self,
        id: &ActionId,
        request: Json,
        now: Timestamp,
    ) -> Result<(ExternalDecision, Json), DecisionPointError> {
        let (body, query) = match self.protocol {
            // OPA would otherwise take a failed function for a rule that does not match.
            DecisionProtocol::Opa => (Json::object([("input", request)]), &[("strict-builtin-errors", "true")][..]),
            DecisionProtocol::Authzen => (request, &[][..]),
        };
        let answer = self
            .endpoint
            .post(query, &[("x-request-id", id.as_str())], body)
            .await
            .map_err(|error| DecisionPointError(error.remark))?;
        let (verdict, details) = match (self.protocol, answer.get("result")) {
            (DecisionProtocol::Authzen, _) => (answer.get("decision"), answer.get("context")),
            (DecisionProtocol::Opa, Some(result @ Json::Object(_))) => (result.get("allow"), Some(result)),
            (DecisionProtocol::Opa, result) => (result, None),
        };
        let decision = ExternalDecision {
            // In OPA, a rule that does not match has no value at all.
            allowed: verdict == Some(&Json::Bool(true)),
            id: answer
                .get("decision_id")
                .and_then(Json::as_text)
                .filter(|id| id.len() <= limits::NAME_BYTES)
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

    /// A "yes" from stale data might be for somebody whose access has since been taken away.
    fn require_fresh(&self, as_of: Option<Timestamp>, now: Timestamp) -> Result<(), DecisionPointError> {
        let Some(age) = self.max_age else { return Ok(()) };
        let Some(as_of) = as_of else {
            return Err(DecisionPointError("`max_age` is set, and it gives no `as_of` in RFC 3339 form".to_owned()));
        };
        if as_of < now - age || as_of > now + limits::CLOCK_SKEW {
            return Err(DecisionPointError(format!("its data is as of {as_of}, and `max_age` is {age}")));
        }
        Ok(())
    }

    /// The earlier decision on the same request, if the action's fallback lets it stand in.
    fn cached(&self, key: Digest, action: &Action, now: Timestamp) -> Option<ExternalDecision> {
        let fallback = action.fallback.as_ref()?;
        let decision = self.allowed.get(&key)?;
        if now >= decision.at + fallback.lasts {
            return None;
        }
        Some(ExternalDecision { at: now, cached_from: Some(decision.at), ..decision })
    }
}

/// The request of AuthZEN 1.0, which is also OPA's input.
fn request_body(PolicyInput { principal, roles, tool, system, context }: PolicyInput<'_>) -> Json {
    let text = |value: &dyn ToString| Json::String(value.to_string());
    let roles = Json::object([("roles", Json::Array(roles.iter().map(|role| text(role)).collect()))]);
    let classes = Json::object([("duty", text(&tool.duty)), ("risk", text(&tool.risk))]);
    Json::object([
        ("subject", Json::object([("type", "principal".into()), ("id", text(&principal)), ("properties", roles)])),
        ("action", Json::object([("name", text(&tool.name)), ("properties", classes)])),
        ("resource", Json::object([("type", "system".into()), ("id", text(system))])),
        ("context", Value::Record(context).to_json()),
    ])
}

fn denial(decision: PolicyDecision, answer: Json) -> Denial {
    let message =
        "The organisation's decision point forbids this. Do not try another way; tell the person you act for.";
    Denial::new(ReasonCode::PolicyDenied, "decision_point", message)
        .with_explanation("decision_point", "it must answer true", [("its answer".to_owned(), answer)].into())
        .with_policy_decision(decision)
}
