//! Terms with their text and digest. Every task of a profile has the same, so each is worked out once.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::ToolName;

use super::profile::Terms;
use crate::language::value_type::Type;

/// Terms that are known to match their text and its digest.
#[derive(Debug)]
pub struct ParsedTerms {
    digest: Digest,
    text: String,
    terms: Arc<Terms>,
    /// For each tool, the fields of its results that a `from_results_of` names, and the type that the rule gives each.
    provenance_fields: BTreeMap<ToolName, Vec<(String, Type)>>,
}

/// The terms that this process has met last, oldest first.
struct TermsCache(VecDeque<CachedTerms>);

struct CachedTerms {
    parsed: Arc<ParsedTerms>,
    /// The compiled profile that they were written from, if any.
    source: Option<Arc<Terms>>,
}

impl ParsedTerms {
    /// The digest by which a task names the terms with this text.
    pub fn digest_of(text: &str) -> Digest {
        ContractText::digest_of_terms(text)
    }

    /// Parses and hashes `text`.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let terms: Arc<Terms> = serde_json::from_str(text)?;
        Ok(Self {
            digest: Self::digest_of(text),
            text: text.to_owned(),
            provenance_fields: provenance_fields(&terms),
            terms,
        })
    }

    /// The same, unless this process has lately done so. `digest` is what the text is said to have.
    pub(crate) fn parse_cached(digest: Digest, text: &str) -> serde_json::Result<Arc<Self>> {
        let known = TermsCache::lock().find(|entry| entry.parsed.digest == digest);
        if let Some(parsed) = known
            && parsed.text == text
        {
            return Ok(parsed);
        }
        let parsed = Arc::new(Self::parse(text)?);
        TermsCache::lock().add(CachedTerms { parsed: parsed.clone(), source: None });
        Ok(parsed)
    }

    /// A compiled profile, as it reads back from its text.
    pub(crate) fn of(profile: &Arc<Terms>) -> serde_json::Result<Arc<Self>> {
        let is_of_profile =
            |entry: &CachedTerms| entry.source.as_ref().is_some_and(|source| Arc::ptr_eq(source, profile));
        let known = TermsCache::lock().find(is_of_profile);
        if let Some(parsed) = known {
            return Ok(parsed);
        }
        let parsed = Arc::new(Self::parse(&serde_json::to_string(profile)?)?);
        TermsCache::lock().add(CachedTerms { parsed: parsed.clone(), source: Some(profile.clone()) });
        Ok(parsed)
    }

    /// The digest of their text.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The exact bytes that the digest covers.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn terms(&self) -> &Arc<Terms> {
        &self.terms
    }

    pub(crate) fn provenance_fields_of(&self, tool: &ToolName) -> &[(String, Type)] {
        self.provenance_fields.get(tool).map_or(&[], Vec::as_slice)
    }
}

impl TermsCache {
    fn lock() -> MutexGuard<'static, Self> {
        static CACHE: Mutex<TermsCache> = Mutex::new(TermsCache(VecDeque::new()));
        CACHE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, is_wanted: impl Fn(&CachedTerms) -> bool) -> Option<Arc<ParsedTerms>> {
        self.0.iter().rfind(|entry| is_wanted(entry)).map(|entry| entry.parsed.clone())
    }

    /// The newest stays, however large it is.
    fn add(&mut self, newest: CachedTerms) {
        let mut bytes: usize = self.0.iter().chain([&newest]).map(|entry| entry.parsed.text.len()).sum();
        while bytes > limits::CACHE_BYTES
            && let Some(oldest) = self.0.pop_front()
        {
            bytes -= oldest.parsed.text.len();
        }
        self.0.push_back(newest);
    }
}

fn provenance_fields(terms: &Terms) -> BTreeMap<ToolName, Vec<(String, Type)>> {
    let mut asked = BTreeMap::<_, Vec<_>>::new();
    for grant in terms.grants.values() {
        for (name, rule) in grant.rules() {
            let Some(argument) = grant.tool.args.0.get(name) else { continue };
            rule.visit_provenance_rules(&argument.kind, &mut |source, field, kind| {
                let fields = asked.entry(source.clone()).or_default();
                let field = (field.to_owned(), kind.clone());
                if !fields.contains(&field) {
                    fields.push(field);
                }
            });
        }
    }
    asked
}
