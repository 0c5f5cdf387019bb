//! Terms with their text and digest. Every task of a profile has the same, so each is worked out once.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use remit_types::cache::Cache;
use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::ToolName;

use super::profile::Terms;
use crate::language::value_type::Type;

/// The terms that this process has met last.
static BY_DIGEST: LazyLock<Cache<Digest, Arc<ParsedTerms>>> = LazyLock::new(|| Cache::new(limits::CACHE_BYTES));
/// The same, by the address of the compiled profile that they were written from.
static BY_PROFILE: LazyLock<Cache<usize, ParsedProfile>> = LazyLock::new(|| Cache::new(limits::CACHE_BYTES));

#[derive(Clone)]
struct ParsedProfile {
    parsed: Arc<ParsedTerms>,
    /// Kept alive, so that no other profile can get its address.
    _source: Arc<Terms>,
}

/// Terms that are known to match their text and its digest.
#[derive(Debug)]
pub struct ParsedTerms {
    digest: Digest,
    text: String,
    terms: Arc<Terms>,
    /// For each tool, the fields of its results that a `from_results_of` names, and the type that the rule gives each.
    provenance_fields: BTreeMap<ToolName, Vec<(String, Type)>>,
}

impl ParsedTerms {
    /// Parses and hashes `text`.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let terms: Arc<Terms> = serde_json::from_str(text)?;
        Ok(Self {
            digest: ContractText::digest_of_terms(text),
            text: text.to_owned(),
            provenance_fields: provenance_fields(&terms),
            terms,
        })
    }

    /// The same, unless this process has lately done so. `digest` is what the text is said to have.
    pub(crate) fn parse_cached(digest: Digest, text: &str) -> serde_json::Result<Arc<Self>> {
        if let Some(parsed) = BY_DIGEST.get(&digest)
            && parsed.text == text
        {
            return Ok(parsed);
        }
        let parsed = Arc::new(Self::parse(text)?);
        BY_DIGEST.insert(parsed.digest, parsed.clone(), text.len());
        Ok(parsed)
    }

    /// A compiled profile, as it reads back from its text.
    pub(crate) fn of(profile: &Arc<Terms>) -> serde_json::Result<Arc<Self>> {
        let address = Arc::as_ptr(profile).addr();
        if let Some(known) = BY_PROFILE.get(&address) {
            return Ok(known.parsed);
        }
        let parsed = Arc::new(Self::parse(&serde_json::to_string(profile)?)?);
        let bytes = parsed.text.len();
        BY_DIGEST.insert(parsed.digest, parsed.clone(), bytes);
        BY_PROFILE.insert(address, ParsedProfile { parsed: parsed.clone(), _source: profile.clone() }, bytes);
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
