//! What auditors ask for, erasure and archives.

use futures_util::stream::{BoxStream, TryStreamExt};
use remit_ledger::reports::ReceiptFilter;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::erase_payloads_request::Trees;
use remit_proto::v1::receipts_service_server::ReceiptsService;
use remit_service::access::AuthorizedRpc;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::ProfileName;
use tonic::{Request, Response, Status};

use super::ExecutorApi;
use crate::operator_request::{OperatorRequest, visible_tenants};

type ReceiptsResult<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl ReceiptsService for ExecutorApi {
    type ExportReceiptsStream = BoxStream<'static, Result<v1::ExportReceiptsResponse, Status>>;

    async fn export_receipts(
        &self,
        request: Request<v1::ExportReceiptsRequest>,
    ) -> ReceiptsResult<Self::ExportReceiptsStream> {
        let (rpc, v1::ExportReceiptsRequest { tenant, size, checkpoint }) = AuthorizedRpc::from_request(request)?;
        let tenants = visible_tenants(rpc.person()?, InvalidField::parse_optional("tenant", tenant)?)?;
        let end = self.reports.end_of_log(rpc.person()?, size, checkpoint.as_deref()).await?;
        let lines = self.reports.export(tenants, end).await?;
        Ok(Response::new(Box::pin(lines.map_ok(|line| v1::ExportReceiptsResponse { line }).map_err(Status::from))))
    }

    async fn get_checkpoint(
        &self,
        request: Request<v1::GetCheckpointRequest>,
    ) -> ReceiptsResult<v1::GetCheckpointResponse> {
        let (rpc, _) = AuthorizedRpc::from_request(request)?;
        let end = self.reports.end_of_log(rpc.person()?, None, None).await?;
        Ok(Response::new(v1::GetCheckpointResponse { line: end.checkpoint }))
    }

    async fn explain_action(
        &self,
        request: Request<v1::ExplainActionRequest>,
    ) -> ReceiptsResult<v1::ExplainActionResponse> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let action = InvalidField::parse("action", &message.action)?;
        let (lines, archived) = self.reports.receipts_of_action(rpc.person()?, &action).await?;
        let archived_until = archived.map(|archived| archived.until.to_string());
        Ok(Response::new(v1::ExplainActionResponse { lines, archived_until }))
    }

    async fn search_receipts(
        &self,
        request: Request<v1::SearchReceiptsRequest>,
    ) -> ReceiptsResult<v1::SearchReceiptsResponse> {
        let (rpc, v1::SearchReceiptsRequest { words, profile, before, most }) = AuthorizedRpc::from_request(request)?;
        if words.len() > limits::SEARCH_WORDS || words.iter().any(|word| word.len() > limits::ID_BYTES) {
            return Err(InvalidField::new(
                "words",
                format!("give at most {}, and none longer than an id", limits::SEARCH_WORDS),
            )
            .into());
        }
        let mut filter = ReceiptFilter { tenants: rpc.person()?.tenants(), ..ReceiptFilter::default() };
        let profile: Option<ProfileName> = InvalidField::parse_optional("profile", profile)?;
        if let Some(profile) = profile {
            filter.texts.push(format!(r#""profile":"{profile}""#));
        }
        for word in words {
            add_search_word(&mut filter, word);
        }

        let most = usize::try_from(most).unwrap_or(usize::MAX).clamp(1, limits::RECEIPTS_FOUND);
        let found = self.reports.search(&filter, before, most).await?;
        let archived_until = found.archived.map(|archived| archived.until.to_string());
        Ok(Response::new(v1::SearchReceiptsResponse { receipts: found.receipts, next: found.next, archived_until }))
    }

    async fn prove_action(&self, request: Request<v1::ProveActionRequest>) -> ReceiptsResult<v1::ProveActionResponse> {
        let (rpc, v1::ProveActionRequest { action, size, checkpoint }) = AuthorizedRpc::from_request(request)?;
        let action = InvalidField::parse("action", &action)?;
        let end = self.reports.end_of_log(rpc.person()?, size, checkpoint.as_deref()).await?;
        let lines = self.reports.prove(rpc.person()?, &action, end).await?;
        Ok(Response::new(v1::ProveActionResponse { lines }))
    }

    async fn erase_payloads(
        &self,
        request: Request<v1::ErasePayloadsRequest>,
    ) -> ReceiptsResult<v1::ErasePayloadsResponse> {
        let (rpc, v1::ErasePayloadsRequest { trees, tenant, reason, page_token }) =
            AuthorizedRpc::from_request(request)?;
        let operator = OperatorRequest::new(&rpc, &reason)?;
        Ok(Response::new(match InvalidField::require("trees", trees)? {
            Trees::Task(task) => {
                let tied = self.reports.erase(&operator, &InvalidField::parse("task", &task)?).await?;
                v1::ErasePayloadsResponse {
                    erased: 1,
                    tied: tied.iter().map(ToString::to_string).collect(),
                    ..Default::default()
                }
            }
            Trees::OlderThan(age) => {
                let tenants = visible_tenants(operator.person, InvalidField::parse_optional("tenant", tenant)?)?;
                let age = InvalidField::parse("older_than", &age)?;
                let after = InvalidField::parse_optional("page_token", page_token)?;
                let page = self.reports.erase_older(&operator, age, tenants.as_deref(), after.as_ref()).await?;
                let next_page_token = page.last.map(|task| task.to_string());
                v1::ErasePayloadsResponse {
                    erased: page.erased,
                    unfinished: page.unfinished,
                    next_page_token,
                    tied: Vec::new(),
                }
            }
        }))
    }

    async fn record_archive(
        &self,
        request: Request<v1::RecordArchiveRequest>,
    ) -> ReceiptsResult<v1::RecordArchiveResponse> {
        let (rpc, v1::RecordArchiveRequest { checkpoint, reason }) = AuthorizedRpc::from_request(request)?;
        self.operators.record_archive(&OperatorRequest::new(&rpc, &reason)?, &checkpoint).await?;
        Ok(Response::new(v1::RecordArchiveResponse {}))
    }
}

/// The first action id and the first task id are matched as such. Any other word is searched for in the text.
fn add_search_word(filter: &mut ReceiptFilter, word: String) {
    if filter.action.is_none()
        && let Ok(action) = word.parse()
    {
        filter.action = Some(action);
    } else if filter.task.is_none()
        && let Ok(task) = word.parse()
    {
        filter.task = Some(task);
    } else {
        // Receipts are stored as JSON, so the word is escaped as it would be between the quotes of a string.
        let quoted = Json::String(word).to_string();
        if let Some(escaped) = quoted.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
            filter.texts.push(escaped.to_owned());
        }
    }
}
