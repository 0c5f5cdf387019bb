//! Answers a decision's questions, with credentials that only read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use remit_contract::{Excess, Facts, Json, Question, Stop, System, SystemName, limits};

use crate::connector::{Connectors, Probes, Purpose};
use crate::memory::Pool;
use crate::stand_in::Reach;
use crate::{Access, MemoryLease, SetupError, StandIn, Surroundings, paths};

#[derive(Clone, Debug)]
pub struct Lookups(Reach);

/// A lookup that may work when it is tried again. What is over a limit is no such error: the decision refuses it.
#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("a lookup in the system `{system}` failed: {remark}")]
    System { system: SystemName, remark: String },
}

/// The answers for one decision, and the memory that they hold.
#[derive(Debug)]
pub struct Answers {
    facts: Facts,
    text_bytes: usize,
    parsed_bytes: usize,
    memory: MemoryLease,
}

impl LookupError {
    /// Finishes "Remit could not …". It leaves out how the system answered, which might tell of a record.
    pub fn what_failed(&self) -> String {
        let Self::System { system, .. } = self;
        format!("look up a record in the system `{system}`")
    }
}

impl Answers {
    /// All that has been answered so far.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Takes them out. Their memory stays counted until this is dropped.
    pub fn take_facts(&mut self) -> Facts {
        std::mem::take(&mut self.facts)
    }

    /// About how much memory they take.
    pub fn parsed_bytes(&self) -> usize {
        self.parsed_bytes
    }

    fn refuse_all(&mut self, questions: &BTreeSet<Question>, excess: Excess) {
        self.facts.0.extend(questions.iter().map(|question| (question.clone(), excess.as_answer())));
    }
}

impl Lookups {
    pub fn connect(systems: &BTreeMap<SystemName, System>, surroundings: Surroundings<'_>) -> Result<Self, SetupError> {
        Ok(Self(Reach::Systems(Connectors::connect(systems, Purpose::Lookups, surroundings)?)))
    }

    pub fn standing_in(stand_in: Arc<dyn StandIn>) -> Self {
        Self(Reach::StandIn(stand_in))
    }

    pub async fn probe(&self) -> Probes {
        if let Reach::Systems(connectors) = &self.0 { connectors.probe().await } else { Probes::new() }
    }

    /// Calls `evaluate` with more and more facts, all freshly read, until it stops asking.
    pub async fn settle<T, R>(
        &self,
        evaluate: impl Fn(&Facts) -> Result<T, Stop<R>>,
    ) -> Result<(Facts, Result<T, R>), LookupError> {
        let mut answers = self.no_answers();
        loop {
            match evaluate(&answers.facts) {
                Ok(value) => return Ok((answers.facts, Ok(value))),
                Err(Stop::Refuse(refusal)) => return Ok((answers.facts, Err(refusal))),
                Err(Stop::Ask(questions)) => self.answer_all(questions, &mut answers).await?,
            }
        }
    }

    /// To begin with, for a caller that has something to do between one round of questions and the next.
    pub fn no_answers(&self) -> Answers {
        let memory =
            if let Reach::Systems(connectors) = &self.0 { connectors.memory.lease() } else { Pool::new().lease() };
        Answers { facts: Facts::default(), text_bytes: 0, parsed_bytes: 0, memory }
    }

    /// Adds the answers to `questions`. Where that would go over a limit, the answer says so.
    pub async fn answer_all(&self, questions: BTreeSet<Question>, answers: &mut Answers) -> Result<(), LookupError> {
        let is_record = |question: &&Question| matches!(question, Question::Record { .. });
        if answers.facts.0.keys().chain(&questions).filter(is_record).count() > limits::RECORDS_PER_ACTION {
            answers.refuse_all(&questions, Excess::Records);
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
                answers.refuse_all(&questions, Excess::TotalBytes);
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
        question: &'q Question,
        memory: &MemoryLease,
    ) -> Result<(&'q Question, Json), LookupError> {
        let answer = match (question, &self.0) {
            (Question::RealPath(path), Reach::Systems(_)) => paths::real_path(path).await.map(Json::String),
            (Question::RealPath(path), Reach::StandIn(_)) => Some(Json::String(path.clone())),
            (Question::Record { request, .. }, Reach::Systems(connectors)) => {
                let reply = connectors.send(request, Access::Lookup, None, None, memory).await;
                if reply.is_too_large {
                    Some(Excess::RecordBytes.as_answer())
                } else {
                    reply
                        .into_record()
                        .map_err(|remark| LookupError::System { system: request.system.clone(), remark })?
                }
            }
            (Question::Record { lookup, params, .. }, Reach::StandIn(stand_in)) => stand_in.record(lookup, params),
        };
        Ok((question, answer.unwrap_or(Json::Null)))
    }
}
