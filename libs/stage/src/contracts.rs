//! The contracts that a replica has parsed, so that it parses each task and each set of terms once.

use std::sync::Arc;
use std::time::Duration;

use remit_contract::{ContractError, ContractText, Digest, Lineage, ParsedTerms, limits};

use crate::Cache;

/// Lineages by the digest in their token. Many tasks share their terms, so those are kept and counted apart.
#[derive(Debug)]
pub struct ContractCache {
    lineages: Cache<Lineage>,
    terms: Cache<Arc<ParsedTerms>>,
}

impl ContractCache {
    /// The lineage that has this digest, if it is still kept.
    pub fn get(&self, digest: &Digest) -> Option<Lineage> {
        self.lineages.get(digest)
    }

    /// Parses and keeps contracts as the ledger has them, from a task to its root.
    pub fn insert(&self, texts: &[ContractText]) -> Result<Lineage, ContractError> {
        let tasks = Vec::from_iter(texts.iter().map(|text| text.task.as_str()));
        let terms = Vec::from_iter(texts.iter().map(|text| text.terms.as_str()));
        self.insert_tasks(&tasks, &terms)
    }

    /// The same, where `terms` may leave out those that are kept. It fails with [`ContractError::MissingTerms`] if it
    /// leaves out any other.
    pub fn insert_tasks(&self, tasks: &[&str], terms: &[&str]) -> Result<Lineage, ContractError> {
        let lineage = Lineage::from_tasks(tasks.iter().copied(), |digest| {
            if let Some(known) = self.terms.get(&digest) {
                return Ok(known);
            }
            let text = terms.iter().find(|text| ParsedTerms::digest_of(text) == digest);
            Ok(Arc::new(ParsedTerms::parse(text.ok_or(ContractError::MissingTerms(digest))?)?))
        })?;
        let mut has_evicted_terms = false;
        for terms in lineage.terms() {
            has_evicted_terms |= self.terms.insert(terms.digest(), terms.clone(), terms.text().len());
        }
        self.lineages.insert(lineage.digest(), lineage.clone(), lineage.task_texts().map(str::len).sum());
        // A lineage holds its terms, so it must go with them for the bound to hold.
        if has_evicted_terms {
            self.lineages.retain(|kept| kept.terms().all(|terms| self.terms.get(&terms.digest()).is_some()));
        }
        Ok(lineage)
    }
}

impl Default for ContractCache {
    fn default() -> Self {
        // Terms hold nothing of a task, so erasing one is no reason to drop them.
        Self { lineages: Cache::default(), terms: Cache::new(limits::CACHE_BYTES, Duration::MAX) }
    }
}
