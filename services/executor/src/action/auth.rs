//! What the executor signs for a system: a permit for its guard, or the parties of a token exchange.

use std::time::Instant;

use remit_connectors::auth::RequestAuth;
use remit_contract::task::contract::Task;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::profile::{CredentialRights, Grant};
use remit_contract::terms::tool::Tool;
use remit_evidence::token::{Permit, VerifiedChain, WireRequest};
use remit_service::context::ServiceContext;
use remit_service::random::new_serial;
use remit_types::limits;
use remit_types::names::{ActionId, ToolName};
use remit_types::time::{Period, Timestamp};
use serde_json::{Value, json};

use crate::error::{ExecutorError, Result};

/// Authenticates the requests of one action to its system: the action itself, or a reconcile query about it.
#[derive(Debug)]
pub(crate) struct ActionAuth<'a> {
    context: &'a ServiceContext,
    task: &'a Task,
    pub(crate) action: &'a ActionId,
    pub(crate) grant: &'a Grant,
    /// `None` for a reconcile query, which may come long after the token has lapsed.
    permit_inputs: Option<PermitInputs<'a>>,
}

/// What the permit for a guarded system is made from, and until when the request may be sent.
#[derive(Debug)]
pub(crate) struct PermitInputs<'a> {
    pub(crate) chain: &'a VerifiedChain,
    pub(crate) idempotency_key: Option<&'a str>,
    /// The last moment at which the request may be sent, by the ledger's clock.
    pub(crate) send_by: Timestamp,
    /// The same moment, by this replica's monotonic clock.
    pub(crate) deadline: Instant,
}

impl<'a> ActionAuth<'a> {
    pub(crate) fn new(
        context: &'a ServiceContext,
        lineage: &'a Lineage,
        action: &'a ActionId,
        tool: &ToolName,
        permit_inputs: Option<PermitInputs<'a>>,
    ) -> Result<Self> {
        let grant = lineage.own().terms.grants.get(tool).ok_or(ExecutorError::UnknownAction)?;
        Ok(Self { context, task: lineage.task(), action, grant, permit_inputs })
    }

    /// The JWT claims that name `subject` to an authorisation `server` in a token exchange.
    fn assertion(&self, server: &str, subject: &str) -> Value {
        let now = self.context.now();
        json!({
            "iss": self.context.identity.id(),
            "aud": server,
            "sub": subject,
            "iat": now.millis() / 1_000,
            "exp": (now + limits::CREDENTIAL_LIFETIME).millis() / 1_000,
            "jti": format!("{:032x}", new_serial()),
            "tenant": self.task.tenant,
            "action": self.action,
        })
    }
}

impl RequestAuth for ActionAuth<'_> {
    fn rights(&self) -> &CredentialRights {
        &self.grant.rights
    }

    fn tool(&self) -> Option<&Tool> {
        Some(&self.grant.tool)
    }

    fn exchange_tokens(&self, server: &str) -> [String; 2] {
        let mut subject = self.assertion(server, self.task.principal.as_str());
        if let Some(claims) = subject.as_object_mut() {
            claims.insert("may_act".to_owned(), json!({"sub": self.task.workload}));
        }
        let actor = self.assertion(server, self.task.workload.as_str());
        [self.context.key.sign_jwt(&subject), self.context.key.sign_jwt(&actor)]
    }

    fn permit(&self, request: &WireRequest<'_>) -> Option<String> {
        let PermitInputs { chain, idempotency_key, send_by, .. } = self.permit_inputs.as_ref()?;
        let mut headers = Vec::from_iter(request.headers.iter().map(|(name, _)| name.to_string()));
        headers.dedup();
        let permit = Permit {
            audience: self.grant.tool.call.system.clone(),
            operation: self.grant.tool.name.clone(),
            request: request.digest(),
            headers,
            idempotency_key: idempotency_key.map(str::to_owned),
            expires_at: *send_by + limits::CLOCK_SKEW,
        };
        chain.seal(&self.context.key, &permit).ok()
    }

    /// The lesser of what two clocks say. The wall clock could be set back, and the monotonic one stands still while
    /// the machine is suspended. The wall clock gets an allowance, since it may be ahead of the ledger's.
    fn time_to_send(&self) -> Option<Period> {
        let inputs = self.permit_inputs.as_ref()?;
        let monotonic = Period::from(inputs.deadline.saturating_duration_since(Instant::now()));
        Some(monotonic.min((inputs.send_by + limits::CLOCK_SKEW).since(self.context.now())))
    }
}
