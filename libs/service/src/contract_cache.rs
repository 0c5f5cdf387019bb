//! The contracts that a replica has parsed, so that it parses each task and each set of terms once.

use std::sync::Arc;

use remit_contract::task::contract::ContractError;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::parsed::ParsedTerms;
use remit_types::cache::Cache;
use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::limits;

/// Lineages by the digest in their token. Many tasks share their terms, so those are kept and counted apart.
#[derive(Debug)]
pub struct ContractCache {
    lineages: Cache<Digest, Lineage>,
    terms: Cache<Digest, Arc<ParsedTerms>>,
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

    /// As [`Self::insert`], where `terms` may leave out those that are kept. It fails with
    /// [`ContractError::MissingTerms`] if it leaves out any other.
    pub fn insert_tasks(&self, tasks: &[&str], terms: &[&str]) -> Result<Lineage, ContractError> {
        let lineage = Lineage::from_tasks(tasks.iter().copied(), |digest| {
            if let Some(known) = self.terms.get(&digest) {
                return Ok(known);
            }
            let text = terms.iter().find(|text| ContractText::digest_of_terms(text) == digest);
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
        Self { lineages: Cache::for_tasks(), terms: Cache::new(limits::CACHE_BYTES) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Terms of at least `bytes`, which differ for each `profile`.
    fn terms(profile: &str, bytes: usize) -> String {
        let terms = json!({
            "profile": profile, "purpose": "p".repeat(bytes), "lifetime": "1h", "inputs": {}, "bindings": [],
            "lookups": {}, "grants": {}, "budget": {}, "combines_duties": false,
        });
        terms.to_string()
    }

    fn task(serial: u32, terms: &str) -> String {
        let task = json!({
            "id": format!("tsk_{serial:032x}"), "salt": Digest([0; 32]), "terms": ContractText::digest_of_terms(terms),
            "router": "router", "tenant": "default", "workload": "agent", "principal": "ana",
            "opened_at": "2027-01-01T00:00:00Z", "expires_at": "2027-01-02T00:00:00Z",
            "inputs": {}, "bindings": {}, "precedents": {}, "budget": {"counts": {}}, "tool_budgets": {},
        });
        task.to_string()
    }

    #[test]
    fn shared_terms_are_parsed_and_counted_once() {
        let cache = ContractCache::default();
        let shared = terms("large", limits::CACHE_BYTES / 2);
        let first = cache.insert_tasks(&[&task(0, &shared)], &[&shared]).unwrap();
        for serial in 1..10 {
            let next = cache.insert_tasks(&[&task(serial, &shared)], &[]).unwrap();
            assert!(Arc::ptr_eq(&next.own().terms, &first.own().terms));
        }
        assert!(cache.get(&first.digest()).is_some());
    }

    #[test]
    fn terms_that_make_room_take_their_tasks_along_and_must_be_sent_again() {
        let cache = ContractCache::default();
        let [old, new] = ["old", "new"].map(|profile| terms(profile, limits::CACHE_BYTES / 2));
        let of_old = cache.insert_tasks(&[&task(1, &old)], &[&old]).unwrap();
        let of_new = cache.insert_tasks(&[&task(2, &new)], &[&new]).unwrap();
        assert!(cache.get(&of_old.digest()).is_none());
        assert!(cache.get(&of_new.digest()).is_some());

        let refusal = cache.insert_tasks(&[&task(1, &old)], &[&new]).unwrap_err();
        assert!(matches!(refusal, ContractError::MissingTerms(digest) if digest == of_old.task().terms), "{refusal}");
    }
}
