//! What the executor signs for a system: a permit for its guard, or the parties of a token exchange.

use std::time::Instant;

use remit_connectors::Warrant;
use remit_contract::{ActionId, Grant, Lineage, Period, Rights, Task, Timestamp, Tool, ToolName, limits};
use remit_evidence::token::{Permit, VerifiedChain, WireRequest};
use remit_stage::{Context, fresh_serial};
use serde_json::{Value, json};

use crate::ExecutorError;
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct ActionAuth<'a> {
    context: &'a Context,
    task: &'a Task,
    pub(crate) action: &'a ActionId,
    pub(crate) grant: &'a Grant,
    /// `None` for a reconcile query, which may come long after the token has lapsed.
    sending: Option<Sending<'a>>,
}

#[derive(Debug)]
pub(crate) struct Sending<'a> {
    pub(crate) chain: &'a VerifiedChain,
    pub(crate) idempotency_key: Option<&'a str>,
    /// By the ledger's clock.
    pub(crate) by: Timestamp,
    /// The same, by the monotonic clock.
    pub(crate) deadline: Instant,
}

impl<'a> ActionAuth<'a> {
    pub(crate) fn new(
        context: &'a Context,
        lineage: &'a Lineage,
        action: &'a ActionId,
        tool: &ToolName,
        sending: Option<Sending<'a>>,
    ) -> Result<Self> {
        let grant = lineage.own().terms.grants.get(tool).ok_or(ExecutorError::UnknownAction)?;
        Ok(Self { context, task: lineage.task(), action, grant, sending })
    }

    fn assertion(&self, server: &str, subject: &str) -> Value {
        let now = self.context.now();
        json!({
            "iss": self.context.identity.id(),
            "aud": server,
            "sub": subject,
            "iat": now.millis() / 1_000,
            "exp": (now + limits::CREDENTIAL_LIFETIME).millis() / 1_000,
            "jti": format!("{:032x}", fresh_serial()),
            "tenant": self.task.tenant,
            "action": self.action,
        })
    }
}

impl Warrant for ActionAuth<'_> {
    fn rights(&self) -> &Rights {
        &self.grant.rights
    }

    fn tool(&self) -> Option<&Tool> {
        Some(&self.grant.tool)
    }

    fn parties(&self, server: &str) -> [String; 2] {
        let mut subject = self.assertion(server, self.task.principal.as_str());
        if let Some(claims) = subject.as_object_mut() {
            claims.insert("may_act".to_owned(), json!({"sub": self.task.workload}));
        }
        [subject, self.assertion(server, self.task.workload.as_str())].map(|claims| self.context.key.sign_jwt(&claims))
    }

    fn permit(&self, request: &WireRequest<'_>) -> Option<String> {
        let Sending { chain, idempotency_key, by, .. } = self.sending.as_ref()?;
        let mut headers = Vec::from_iter(request.headers.iter().map(|(name, _)| name.to_string()));
        headers.dedup();
        let permit = Permit {
            audience: self.grant.tool.call.system.clone(),
            operation: self.grant.tool.name.clone(),
            request: request.digest(),
            headers,
            idempotency_key: idempotency_key.map(str::to_owned),
            expires_at: *by + limits::CLOCK_SKEW,
        };
        chain.seal(&self.context.key, &permit).ok()
    }

    /// A clock that is set back must not give more time. The monotonic one stands still while the machine is
    /// suspended, so the other is asked too, with room for its being ahead of the ledger's.
    fn time_to_send(&self) -> Option<Period> {
        let sending = self.sending.as_ref()?;
        let monotonic = Period::from(sending.deadline.saturating_duration_since(Instant::now()));
        Some(monotonic.min((sending.by + limits::CLOCK_SKEW).since(self.context.now())))
    }
}
