//! Answers a decision's questions, with credentials that only read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::try_join_all;
use remit_contract::{Facts, Json, Question, Stop, System, SystemName, limits};

use crate::connector::{Connectors, Probes, Purpose};
use crate::stand_in::Reach;
use crate::{Access, SetupError, StandIn, Surroundings, paths};

#[derive(Clone, Debug)]
pub struct Lookups(Reach);

#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("a lookup in the system `{system}` failed: {remark}")]
    System { system: SystemName, remark: String },
    #[error(
        "one action may need at most {} records, of {} bytes in all",
        limits::RECORDS_PER_ACTION,
        limits::FACTS_BYTES
    )]
    TooMany,
}

impl LookupError {
    /// Finishes "Remit could not …". It leaves out how the system answered, which might tell of a record.
    pub fn what_failed(&self) -> String {
        match self {
            Self::System { system, .. } => format!("look up a record in the system `{system}`"),
            Self::TooMany => format!("look up so much: {self}"),
        }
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
        let mut facts = Facts::default();
        loop {
            match evaluate(&facts) {
                Ok(value) => return Ok((facts, Ok(value))),
                Err(Stop::Refuse(refusal)) => return Ok((facts, Err(refusal))),
                Err(Stop::Ask(questions)) => self.answer_all(questions, &mut facts).await?,
            }
        }
    }

    /// Adds the answers to `questions` to `facts`.
    pub async fn answer_all(&self, questions: BTreeSet<Question>, facts: &mut Facts) -> Result<(), LookupError> {
        let is_record = |question: &&Question| matches!(question, Question::Record { .. });
        if facts.0.keys().chain(&questions).filter(is_record).count() > limits::RECORDS_PER_ACTION {
            return Err(LookupError::TooMany);
        }
        let answers = try_join_all(questions.iter().map(|question| self.answer(question))).await?;
        facts.0.extend(questions.into_iter().zip(answers));
        let bytes: usize = facts.0.values().map(|answer| answer.to_string().len()).sum();
        if bytes > limits::FACTS_BYTES { Err(LookupError::TooMany) } else { Ok(()) }
    }

    async fn answer(&self, question: &Question) -> Result<Json, LookupError> {
        let answer = match (question, &self.0) {
            (Question::RealPath(path), Reach::Systems(_)) => paths::real_path(path).await.map(Json::String),
            (Question::RealPath(path), Reach::StandIn(_)) => Some(Json::String(path.clone())),
            (Question::Record { request, .. }, Reach::Systems(connectors)) => {
                let record = connectors.send(request, Access::Lookup, None, None).await.into_record();
                record.map_err(|remark| LookupError::System { system: request.system.clone(), remark })?
            }
            (Question::Record { lookup, params, .. }, Reach::StandIn(stand_in)) => stand_in.record(lookup, params),
        };
        Ok(answer.unwrap_or(Json::Null))
    }
}
