//! Reading the contracts of a task and its ancestors, and storing a new one.

use std::sync::Arc;

use remit_contract::task::lineage::Lineage;
use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::names::TaskId;

use crate::error::{LedgerError, Result};
use crate::tables::contracts::{ContractKey, ContractRow, KnownTermsKey, TermsKey};
use crate::tables::tasks::TaskRow;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

impl ReadSet {
    /// For [`Transaction::contract_texts`] and [`Transaction::lineage`].
    pub fn lineage(self, task: &TaskId) -> Self {
        self.with([ContractKey(task.clone())])
    }

    /// For [`Transaction::add_task`].
    pub fn add_task(self, lineage: &Lineage) -> Self {
        self.with([KnownTermsKey(lineage.task().terms)])
    }
}

impl Transaction<'_> {
    /// The contracts of `task` and its ancestors. Empty if there is no such task.
    pub fn contract_texts(&self, task: &TaskId) -> Result<Vec<ContractText>> {
        let contracts = self.loaded(&ContractKey(task.clone()))?;
        let text = |ContractRow { terms, task }: &ContractRow| {
            Ok(ContractText { terms: self.terms(*terms)?.to_string(), task: task.clone() })
        };
        contracts.iter().map(text).collect()
    }

    /// Like [`Self::contract_texts`], but parsed. `None` if there is no such task.
    pub fn lineage(&self, task: &TaskId) -> Result<Option<Lineage>> {
        parse_lineage(&self.contract_texts(task)?)
    }

    /// Stores a new task: the first of `lineage`, whose contract is `text`.
    pub fn add_task(&mut self, lineage: &Lineage, text: &ContractText) -> Result<()> {
        let task = lineage.task();
        let root = &lineage.root().task.id;
        self.require_locks([Lock::tree(lineage), Lock::TermsShared])?;
        if !*self.loaded(&KnownTermsKey(task.terms))? {
            self.write(row!(AddTerms { digest: task.terms, body: text.terms.to_string() }));
        }
        for prior_action in task.prior_actions.values() {
            self.write(row!(AddPrecedents { action: &prior_action.action, root }));
        }
        let parent = lineage.contracts().nth(1).map(|parent| &parent.task.id);
        self.write(row!(AddTasks {
            id: &task.id,
            parent,
            root,
            tenant: &task.tenant,
            ends_at: task.expires_at,
            terms: task.terms,
            body: text.task.to_string()
        }));
        self.changes.latest.tasks.insert(task.id.clone(), TaskRow::default());
        Ok(())
    }

    fn terms(&self, digest: Digest) -> Result<Arc<str>> {
        if let Some(known) = self.local.terms.get(&digest) {
            return Ok(known);
        }
        let terms = self.loaded(&TermsKey(digest))?.clone();
        let terms = terms.ok_or_else(|| LedgerError::unreadable("a task's terms are missing"))?;
        self.local.terms.insert(digest, terms.clone(), terms.len());
        Ok(terms)
    }
}

/// `None` if there are no texts, as for a task that does not exist.
pub(crate) fn parse_lineage(texts: &[ContractText]) -> Result<Option<Lineage>> {
    if texts.is_empty() {
        return Ok(None);
    }
    Ok(Some(Lineage::parse(texts)?))
}
