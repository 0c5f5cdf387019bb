//! What an auditor does, and erasure.

use futures_util::{Stream, TryStreamExt};
use remit_evidence::receipt::Receipt;
use remit_evidence::service::Service;
use remit_identity::channel::Channel;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
pub use remit_proto::v1::SearchReceiptsRequest as Search;
use remit_proto::v1::erase_payloads_request::Trees as WireTrees;
use remit_proto::v1::receipts_service_client::ReceiptsServiceClient;
use remit_types::limits;
use remit_types::names::{ActionId, TaskId, Tenant};
use remit_types::time::{Period, Timestamp};
use serde::Serialize;
use tonic::Request;

use crate::client::Client;
use crate::error::Result;

/// What to erase.
#[derive(Clone, Debug)]
pub enum Trees {
    /// The tree of this root task.
    Of(TaskId),
    /// Every tree that ended at least this long ago, in one tenant if that is given.
    OlderThan(Period, Option<Tenant>),
}

/// What [`Client::erase`] did, over all of its batches.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Erased {
    /// Task trees.
    pub erased: i64,
    /// Those that were left, because something in them is open.
    pub unfinished: i64,
    /// Other root tasks that are tied to the one erased by `follows`, and still hold some of the same values.
    pub tied: Vec<String>,
}

/// One page of a search.
#[derive(Debug)]
pub struct Found {
    /// Newest first. No signature has been checked.
    pub receipts: Vec<Receipt>,
    /// The place to go on from.
    pub next: Option<i64>,
    /// Set if the receipts up to this time have been archived, and so were not searched.
    pub archived_until: Option<Timestamp>,
}

/// The receipts of an action and of those that share its origin.
#[derive(Debug)]
pub struct Story {
    /// Oldest first, as lines of an export.
    pub lines: Vec<String>,
    /// Set if earlier ones may be in archives, which hold the receipts up to this time.
    pub archived_until: Option<Timestamp>,
}

impl Client {
    /// The lines of an export, without line ends. With `size`, of the log as it was then.
    pub async fn export_receipts(
        &self,
        tenant: Option<&Tenant>,
        size: Option<i64>,
    ) -> Result<impl Stream<Item = Result<String>> + Unpin + use<>> {
        self.export_receipts_at(tenant, size, None).await
    }

    /// With the line of a `checkpoint` of that `size`, somebody who is limited to tenants gets exactly its log too.
    pub async fn export_receipts_at(
        &self,
        tenant: Option<&Tenant>,
        size: Option<i64>,
        checkpoint: Option<String>,
    ) -> Result<impl Stream<Item = Result<String>> + Unpin + use<>> {
        let message = v1::ExportReceiptsRequest { tenant: tenant.map(Tenant::to_string), size, checkpoint };
        let request = self.receipts_request("ExportReceipts", message)?;
        Ok(self.receipts()?.export_receipts(request).await?.into_inner().map_ok(|reply| reply.line).err_into())
    }

    /// As the last line of an export.
    pub async fn checkpoint(&self) -> Result<String> {
        let mut service = self.receipts()?;
        let request = self.receipts_request("GetCheckpoint", v1::GetCheckpointRequest {})?;
        Ok(service.get_checkpoint(request).await?.into_inner().line)
    }

    /// What the ledger has of an action.
    pub async fn story_of(&self, action: &ActionId) -> Result<Story> {
        let request =
            self.receipts_request("ExplainAction", v1::ExplainActionRequest { action: action.to_string() })?;
        let story = self.receipts()?.explain_action(request).await?.into_inner();
        let archived_until = InvalidField::parse_optional("archived_until", story.archived_until)?;
        Ok(Story { lines: story.lines, archived_until })
    }

    /// Only the lines of [`Self::story_of`].
    pub async fn receipts_of(&self, action: &ActionId) -> Result<Vec<String>> {
        Ok(self.story_of(action).await?.lines)
    }

    /// The newest that match.
    pub async fn search_receipts(&self, search: Search) -> Result<Found> {
        let found =
            self.receipts()?.search_receipts(self.receipts_request("SearchReceipts", search)?).await?.into_inner();
        let read = |text: &String| serde_json::from_str(text).map_err(|error| InvalidField::new("receipts", error));
        Ok(Found {
            receipts: found.receipts.iter().map(read).collect::<Result<_, _>>()?,
            next: found.next,
            archived_until: InvalidField::parse_optional("archived_until", found.archived_until)?,
        })
    }

    /// The receipts of an action as an excerpt, with inclusion proofs and a checkpoint.
    pub async fn prove(&self, action: &ActionId, size: Option<i64>) -> Result<Vec<String>> {
        self.prove_at(action, size, None).await
    }

    /// `checkpoint` is as in [`Self::export_receipts_at`].
    pub async fn prove_at(
        &self,
        action: &ActionId,
        size: Option<i64>,
        checkpoint: Option<String>,
    ) -> Result<Vec<String>> {
        let request = self
            .receipts_request("ProveAction", v1::ProveActionRequest { action: action.to_string(), size, checkpoint })?;
        Ok(self.receipts()?.prove_action(request).await?.into_inner().lines)
    }

    /// `on_progress` is told of each batch.
    pub async fn erase(&self, trees: &Trees, reason: &str, mut on_progress: impl FnMut(i64)) -> Result<Erased> {
        let (trees, tenant) = match trees {
            Trees::Of(task) => (WireTrees::Task(task.to_string()), None),
            Trees::OlderThan(age, tenant) => {
                (WireTrees::OlderThan(age.to_string()), tenant.as_ref().map(Tenant::to_string))
            }
        };
        let mut message =
            v1::ErasePayloadsRequest { trees: Some(trees), tenant, reason: reason.to_owned(), page_token: None };
        let mut done = Erased::default();
        loop {
            let mut service = self.receipts()?;
            let request = self.receipts_request("ErasePayloads", message.clone())?;
            let page = service.erase_payloads(request).await?.into_inner();
            done = Erased {
                erased: done.erased + page.erased,
                unfinished: done.unfinished + page.unfinished,
                tied: page.tied,
            };
            message.page_token = page.next_page_token;
            on_progress(page.erased);
            if message.page_token.is_none() {
                return Ok(done);
            }
        }
    }

    /// Leaves a receipt for the archive whose last line is `checkpoint`. It deletes nothing.
    pub async fn record_archive(&self, checkpoint: &str, reason: &str) -> Result<()> {
        let message = v1::RecordArchiveRequest { checkpoint: checkpoint.to_owned(), reason: reason.to_owned() };
        self.receipts()?.record_archive(self.receipts_request("RecordArchive", message)?).await?;
        Ok(())
    }

    fn receipts_request<T>(&self, method: &str, message: T) -> Result<Request<T>> {
        self.request(&format!("/remit.v1.ReceiptsService/{method}"), message)
    }

    fn receipts(&self) -> Result<ReceiptsServiceClient<Channel>> {
        Ok(ReceiptsServiceClient::new(self.channel(Service::Executor)?)
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
    }
}
