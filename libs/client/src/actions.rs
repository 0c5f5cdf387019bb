//! What an agent host does.

use remit_evidence::service::Service;
use remit_identity::channel::Channel;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::proposer_intake_service_client::ProposerIntakeServiceClient;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::offered_tool::OfferedTool;
use remit_types::outcome::Outcome;

use crate::client::Client;
use crate::error::Result;

impl Client {
    /// Proposes a call of `tool`. A denial is an outcome, not an error.
    ///
    /// After an error, the same proposal may be sent again: a repeat gets the first action's outcome. Only a
    /// tool with `once_per: call` would run again.
    pub async fn propose(&self, contract: &str, tool: &str, arguments_json: &str, why: &str) -> Result<Outcome> {
        let message = v1::ProposeRequest {
            contract: contract.to_owned(),
            tool: tool.to_owned(),
            arguments_json: arguments_json.to_owned(),
            why: why.to_owned(),
        };
        let reply = self.intake()?.propose(message).await?;
        Ok(InvalidField::require("outcome", reply.into_inner().outcome)?.try_into()?)
    }

    /// The present outcome of an action of this contract's task, such as one that was waiting for approval.
    pub async fn outcome(&self, contract: &str, action: &ActionId) -> Result<Outcome> {
        let message = v1::GetActionRequest { contract: contract.to_owned(), action: action.to_string() };
        let reply = self.intake()?.get_action(message).await?;
        Ok(InvalidField::require("outcome", reply.into_inner().outcome)?.try_into()?)
    }

    /// What to show a model: the granted tools, each with a JSON Schema of its arguments.
    pub async fn tools(&self, contract: &str) -> Result<Vec<OfferedTool>> {
        let reply = self.intake()?.list_tools(v1::ListToolsRequest { contract: contract.to_owned() }).await?;
        Ok(reply.into_inner().tools.into_iter().map(OfferedTool::try_from).collect::<std::result::Result<_, _>>()?)
    }

    fn intake(&self) -> Result<ProposerIntakeServiceClient<Channel>> {
        Ok(ProposerIntakeServiceClient::new(self.channel(Service::ProposerIntake)?)
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
    }
}
