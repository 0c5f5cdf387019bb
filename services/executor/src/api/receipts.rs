//! What auditors ask for, erasure and archives.

use futures_util::stream::{BoxStream, TryStreamExt};
use remit_contract::{Json, ProfileName, limits};
use remit_ledger::ReceiptFilter;
use remit_proto::v1::erase_payloads_request::Trees;
use remit_proto::v1::receipts_service_server::ReceiptsService;
use remit_proto::{Malformed, v1};
use remit_stage::Admitted;
use tonic::{Request, Response, Status};

use super::Api;
use crate::operations::{Mandate, tenants_of};

type Answer<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl ReceiptsService for Api {
    type ExportReceiptsStream = BoxStream<'static, Result<v1::ExportReceiptsResponse, Status>>;

    async fn export_receipts(&self, request: Request<v1::ExportReceiptsRequest>) -> Answer<Self::ExportReceiptsStream> {
        let (admitted, v1::ExportReceiptsRequest { tenant, size, checkpoint }) = Admitted::open(request)?;
        let tenants = tenants_of(admitted.person()?, Malformed::parse_optional("tenant", tenant)?)?;
        let end = self.reports.end_of_log(admitted.person()?, size, checkpoint.as_deref()).await?;
        let lines = self.reports.export(tenants, end).await?;
        Ok(Response::new(Box::pin(lines.map_ok(|line| v1::ExportReceiptsResponse { line }).map_err(Status::from))))
    }

    async fn get_checkpoint(&self, request: Request<v1::GetCheckpointRequest>) -> Answer<v1::GetCheckpointResponse> {
        let (admitted, _) = Admitted::open(request)?;
        let end = self.reports.end_of_log(admitted.person()?, None, None).await?;
        Ok(Response::new(v1::GetCheckpointResponse { line: end.checkpoint }))
    }

    async fn explain_action(&self, request: Request<v1::ExplainActionRequest>) -> Answer<v1::ExplainActionResponse> {
        let (admitted, message) = Admitted::open(request)?;
        let action = Malformed::parse("action", &message.action)?;
        let (lines, archived) = self.reports.story(admitted.person()?, &action).await?;
        let archived_until = archived.map(|archived| archived.until.to_string());
        Ok(Response::new(v1::ExplainActionResponse { lines, archived_until }))
    }

    async fn search_receipts(&self, request: Request<v1::SearchReceiptsRequest>) -> Answer<v1::SearchReceiptsResponse> {
        let (admitted, v1::SearchReceiptsRequest { words, profile, before, most }) = Admitted::open(request)?;
        if words.len() > limits::SEARCH_WORDS || words.iter().any(|it| it.len() > limits::ID_BYTES) {
            return Err(Malformed::new(
                "words",
                format!("give at most {}, and none longer than an id", limits::SEARCH_WORDS),
            )
            .into());
        }
        let mut filter = ReceiptFilter { tenants: admitted.person()?.tenants(), ..ReceiptFilter::default() };
        let profile: Option<ProfileName> = Malformed::parse_optional("profile", profile)?;
        filter.texts.extend(profile.map(|name| format!(r#""profile":"{name}""#)));
        for word in words {
            match (word.parse(), word.parse()) {
                (Ok(action), _) if filter.action.is_none() => filter.action = Some(action),
                (_, Ok(task)) if filter.task.is_none() => filter.task = Some(task),
                // As it stands between the quotes of a JSON string.
                _ => filter.texts.extend(
                    Json::String(word)
                        .to_string()
                        .strip_prefix('"')
                        .and_then(|it| it.strip_suffix('"'))
                        .map(str::to_owned),
                ),
            }
        }
        let most = usize::try_from(most).unwrap_or(usize::MAX).clamp(1, limits::RECEIPTS_FOUND);
        let found = self.reports.search(&filter, before, most).await?;
        let archived_until = found.archived.map(|archived| archived.until.to_string());
        Ok(Response::new(v1::SearchReceiptsResponse { receipts: found.receipts, next: found.next, archived_until }))
    }

    async fn prove_action(&self, request: Request<v1::ProveActionRequest>) -> Answer<v1::ProveActionResponse> {
        let (admitted, v1::ProveActionRequest { action, size, checkpoint }) = Admitted::open(request)?;
        let action = Malformed::parse("action", &action)?;
        let end = self.reports.end_of_log(admitted.person()?, size, checkpoint.as_deref()).await?;
        let lines = self.reports.prove(admitted.person()?, &action, end).await?;
        Ok(Response::new(v1::ProveActionResponse { lines }))
    }

    async fn erase_payloads(&self, request: Request<v1::ErasePayloadsRequest>) -> Answer<v1::ErasePayloadsResponse> {
        let (admitted, v1::ErasePayloadsRequest { trees, tenant, reason, page_token }) = Admitted::open(request)?;
        let mandate = Mandate::new(&admitted, &reason)?;
        Ok(Response::new(match Malformed::require("trees", trees)? {
            Trees::Task(task) => {
                let tied = self.reports.erase(&mandate, &Malformed::parse("task", &task)?).await?;
                v1::ErasePayloadsResponse {
                    erased: 1,
                    tied: tied.iter().map(ToString::to_string).collect(),
                    ..Default::default()
                }
            }
            Trees::OlderThan(age) => {
                let tenants = tenants_of(mandate.person, Malformed::parse_optional("tenant", tenant)?)?;
                let (age, after) =
                    (Malformed::parse("older_than", &age)?, Malformed::parse_optional("page_token", page_token)?);
                let page = self.reports.erase_older(&mandate, age, tenants.as_deref(), after.as_ref()).await?;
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

    async fn record_archive(&self, request: Request<v1::RecordArchiveRequest>) -> Answer<v1::RecordArchiveResponse> {
        let (admitted, v1::RecordArchiveRequest { checkpoint, reason }) = Admitted::open(request)?;
        self.operators.record_archive(&Mandate::new(&admitted, &reason)?, &checkpoint).await?;
        Ok(Response::new(v1::RecordArchiveResponse {}))
    }
}
