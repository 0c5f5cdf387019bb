//! The contracts of tasks, which never change. Terms are stored once, however many tasks have them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use remit_contract::task::lineage::Lineage;
use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::{TaskId, Tenant};
use remit_types::time::Timestamp;

use super::tasks::TaskRow;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::{LedgerError, Result};
use crate::ledger::Ledger;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

/// The texts of a task and its ancestors, from the task to its root, each with the digest of its terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ContractKey(TaskId);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TermsKey(Digest);

/// Whether the ledger has these terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KnownTermsKey(Digest);

/// Terms by their digest, so that the same ones are not read again for each task. Once it is full, it starts afresh.
#[derive(Debug, Default)]
pub(crate) struct TermsCache(Mutex<BTreeMap<Digest, Arc<str>>>);

impl Key for ContractKey {
    type Value = Vec<(Digest, String)>;

    // The bound on the depth is only against a ledger whose parents go round in a circle.
    const LOAD: &Statement = &Statement::new(
        &[("task", Text)],
        ", lineage (place, depth, terms, body, parent) AS (
             SELECT place, 0, terms, body, parent FROM given JOIN tasks ON id = task
             UNION ALL SELECT place, depth + 1, tasks.terms, tasks.body, tasks.parent
                       FROM lineage JOIN tasks ON id = lineage.parent WHERE depth < 16)
         SELECT place, terms, body FROM lineage ORDER BY depth",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }
}

impl Key for TermsKey {
    type Value = Option<Arc<str>>;

    const LOAD: &Statement =
        &Statement::new(&[("digest", Text)], "SELECT place, body FROM given JOIN terms USING (digest)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
        rows.pop().map(|mut row| row.take::<String>().map(Arc::from)).transpose()
    }
}

impl Key for KnownTermsKey {
    type Value = bool;

    const LOAD: &Statement = &Statement::new(&[("digest", Text)], "SELECT place FROM given JOIN terms USING (digest)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0]
    }

    fn read(rows: Vec<Row>) -> Result<bool> {
        Ok(!rows.is_empty())
    }
}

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

impl Ledger {
    /// The contracts of `task` and its ancestors. Empty if there is no such task. With a `tenant`, the read may be shared.
    pub async fn contract_texts(&self, tenant: Option<&Tenant>, task: &TaskId) -> Result<Vec<ContractText>> {
        let task = task.clone();
        self.view(tenant, ReadSet::default().lineage(&task), move |view| view.contract_texts(&task)).await
    }

    /// Like [`Self::contract_texts`], but parsed. `None` if there is no such task.
    pub async fn lineage(&self, tenant: Option<&Tenant>, task: &TaskId) -> Result<Option<Lineage>> {
        parse(&self.contract_texts(tenant, task).await?)
    }
}

impl Transaction<'_> {
    /// The contracts of `task` and its ancestors. Empty if there is no such task.
    pub fn contract_texts(&self, task: &TaskId) -> Result<Vec<ContractText>> {
        let contracts = self.loaded(&ContractKey(task.clone()))?;
        let text = |(terms, task): &(Digest, String)| {
            Ok(ContractText { terms: self.terms(*terms)?.to_string(), task: task.clone() })
        };
        contracts.iter().map(text).collect()
    }

    /// Like [`Self::contract_texts`], but parsed. `None` if there is no such task.
    pub fn lineage(&self, task: &TaskId) -> Result<Option<Lineage>> {
        parse(&self.contract_texts(task)?)
    }

    /// Stores a new task: the first of `lineage`, whose contract is `text`.
    pub fn add_task(&mut self, lineage: &Lineage, text: &ContractText) -> Result<()> {
        let task = lineage.task();
        let root = &lineage.root().task.id;
        self.require_locks([Lock::tree(lineage), Lock::TermsShared])?;
        if !*self.loaded(&KnownTermsKey(task.terms))? {
            self.write(Write::AddTerms, values![task.terms, text.terms.to_string()]);
        }
        for precedent in task.precedents.values() {
            self.write(Write::AddPrecedents, values![&precedent.action, root]);
        }
        let parent = lineage.contracts().nth(1).map(|parent| &parent.task.id);
        let row = values![&task.id, parent, root, &task.tenant, task.expires_at, task.terms, text.task.to_string()];
        self.write(Write::AddTasks, row);
        self.changes.changed.tasks.insert(task.id.clone(), TaskRow::default());
        Ok(())
    }

    fn terms(&self, digest: Digest) -> Result<Arc<str>> {
        if let Some(known) = self.shared.terms.lock().get(&digest) {
            return Ok(known.clone());
        }
        let terms = self.loaded(&TermsKey(digest))?.clone();
        let terms = terms.ok_or_else(|| LedgerError::unreadable("a task's terms are missing"))?;
        self.shared.terms.insert(digest, terms.clone());
        Ok(terms)
    }
}

impl TermsCache {
    fn insert(&self, digest: Digest, terms: Arc<str>) {
        let mut known = self.lock();
        if known.values().map(|text| text.len()).sum::<usize>() > limits::CACHE_BYTES {
            known.clear();
        }
        known.insert(digest, terms);
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Digest, Arc<str>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn parse(texts: &[ContractText]) -> Result<Option<Lineage>> {
    Ok((!texts.is_empty()).then(|| Lineage::parse(texts)).transpose()?)
}
