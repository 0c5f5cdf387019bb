//! Answers a decision's questions, with credentials that only read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use remit_config::system::System;
use remit_contract::task::facts::{FactRequest, Facts, Incomplete};
use remit_contract::task::limit_exceeded::LimitExceeded;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::SystemName;

use crate::connector::Connectors;
use crate::environment::ConnectorContext;
use crate::http::CredentialUse;
use crate::memory::{MemoryLease, MemoryPool};
use crate::paths;
use crate::record::{self, RecordError};
use crate::reply::UnusableReply;
use crate::setup_error::SetupError;
use crate::stand_in::{RequestTarget, StandIn};
use crate::system_error::ProbeResults;

/// Reads the records that a decision asks for. Clones share their connections and their memory pool.
#[derive(Clone, Debug)]
pub struct LookupClient(RequestTarget);

/// A system gave neither a record nor "not found". What is over a limit is no such error: the decision refuses it.
#[derive(Debug, thiserror::Error)]
#[error("a lookup in the system `{system}` failed: {reply}")]
pub struct LookupError {
    /// Where the record was looked up.
    pub system: SystemName,
    /// How it answered, in Remit's own words.
    pub reply: UnusableReply,
}

/// The answers for one decision, and the memory that they hold.
#[derive(Debug)]
pub struct LookupAnswers {
    facts: Facts,
    text_bytes: usize,
    parsed_bytes: usize,
    memory: MemoryLease,
}

impl LookupError {
    /// Finishes "Remit could not …". It leaves out how the system answered, which might tell of a record.
    pub fn what_failed(&self) -> String {
        format!("look up a record in the system `{}`", self.system)
    }
}

impl LookupAnswers {
    /// All that has been answered so far.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Takes the facts out. Their memory stays counted until this is dropped.
    pub fn take_facts(&mut self) -> Facts {
        std::mem::take(&mut self.facts)
    }

    /// About how much memory they take.
    pub fn parsed_bytes(&self) -> usize {
        self.parsed_bytes
    }

    fn refuse_all(&mut self, questions: &BTreeSet<FactRequest>, limit: LimitExceeded) {
        self.facts.0.extend(questions.iter().map(|question| (question.clone(), limit.as_answer())));
    }
}

impl LookupClient {
    /// Sets up each system that can answer lookups, with its credentials for lookups. Nothing is contacted yet.
    pub fn connect(systems: &BTreeMap<SystemName, System>, context: ConnectorContext<'_>) -> Result<Self, SetupError> {
        Ok(Self(RequestTarget::Systems(Connectors::connect(systems, CredentialUse::Lookups, context)?)))
    }

    /// A client that contacts no system: `stand_in` supplies every record.
    pub fn with_stand_in(stand_in: Arc<dyn StandIn>) -> Self {
        Self(RequestTarget::StandIn(stand_in))
    }

    /// Checks that each system can be reached, without changing anything in it. Empty for a stand-in.
    pub async fn probe(&self) -> ProbeResults {
        self.0.probe().await
    }

    /// Calls `evaluate` with more and more facts, all freshly read, until it stops asking.
    pub async fn evaluate_with_facts<T, R>(
        &self,
        evaluate: impl Fn(&Facts) -> Result<T, Incomplete<R>>,
    ) -> Result<(Facts, Result<T, R>), LookupError> {
        let mut answers = self.empty_answers();
        loop {
            match evaluate(&answers.facts) {
                Ok(value) => return Ok((answers.facts, Ok(value))),
                Err(Incomplete::Denied(refusal)) => return Ok((answers.facts, Err(refusal))),
                Err(Incomplete::NeedsFacts(questions)) => self.answer_all(questions, &mut answers).await?,
            }
        }
    }

    /// The starting point for [`Self::answer_all`], for a caller that has work to do between rounds of questions.
    pub fn empty_answers(&self) -> LookupAnswers {
        let memory = match &self.0 {
            RequestTarget::Systems(connectors) => connectors.memory.lease(),
            RequestTarget::StandIn(_) => MemoryPool::new().lease(),
        };
        LookupAnswers { facts: Facts::default(), text_bytes: 0, parsed_bytes: 0, memory }
    }

    /// Adds the answers to `questions`. Where that would go over a limit, the answer says so.
    pub async fn answer_all(
        &self,
        questions: BTreeSet<FactRequest>,
        answers: &mut LookupAnswers,
    ) -> Result<(), LookupError> {
        let is_record = |question: &&FactRequest| matches!(question, FactRequest::Record { .. });
        if answers.facts.0.keys().chain(&questions).filter(is_record).count() > limits::RECORDS_PER_ACTION {
            answers.refuse_all(&questions, LimitExceeded::Records);
            return Ok(());
        }

        let memory = answers.memory.clone();
        let mut pending = FuturesUnordered::from_iter(questions.iter().map(|question| self.answer(question, &memory)));
        while let Some(answered) = pending.next().await {
            let (question, answer) = answered?;
            let text = answer.to_string();
            let text_bytes = answers.text_bytes + text.len();
            let parsed_bytes = answers.parsed_bytes + Json::parsed_bytes(&text);
            if text_bytes > limits::FACTS_BYTES || parsed_bytes > limits::PARSED_BYTES {
                // All of them, so that the decision does not depend on which came first.
                answers.refuse_all(&questions, LimitExceeded::TotalBytes);
                break;
            }
            answers.text_bytes = text_bytes;
            answers.parsed_bytes = parsed_bytes;
            answers.facts.0.insert(question.clone(), answer);
        }
        Ok(())
    }

    async fn answer<'q>(
        &self,
        question: &'q FactRequest,
        memory: &MemoryLease,
    ) -> Result<(&'q FactRequest, Json), LookupError> {
        let answer = match (question, &self.0) {
            (FactRequest::RealPath(path), RequestTarget::Systems(_)) => paths::real_path(path).await.map(Json::String),
            (FactRequest::RealPath(path), RequestTarget::StandIn(_)) => Some(Json::String(path.clone())),
            (FactRequest::Record { request, location, .. }, RequestTarget::Systems(connectors)) => {
                match record::read(connectors, request, location.as_ref(), memory).await {
                    Ok(record) => record,
                    Err(RecordError::OverLimit(limit)) => Some(limit.as_answer()),
                    Err(RecordError::Unusable(reply)) => {
                        return Err(LookupError { system: request.system.clone(), reply });
                    }
                }
            }
            (FactRequest::Record { lookup, params, .. }, RequestTarget::StandIn(stand_in)) => {
                stand_in.record(lookup, params)
            }
        };
        Ok((question, answer.unwrap_or(Json::Null)))
    }
}
