//! The console, logins, passkeys and webhooks, in front of a payables agent.

mod browser;
mod logins;
mod pages;
mod passkeys;
mod tenants;
mod webhooks;

use remit_client::OpenedTask;
use remit_types::names::ActionId;
use remit_types::outcome::Outcome;
use serde_json::json;

use crate::support::paths::fixture_path;
use crate::support::test_env::new_task;
use crate::support::{BundleFiles, TestEnv};

const ACCOUNT: &str = "GB33BUKB20201555555555";
const GROUPS: &str =
    "{treasury: {roles: [treasurer]}, oncall: {roles: [operator]}, north-ops: {roles: [operator], tenants: [north]}}";

fn bundle() -> BundleFiles {
    BundleFiles::read(&fixture_path("payables"))
}

fn with_login(issuer: &str) -> BundleFiles {
    bundle().add("login", &format!("{{issuer: '{issuer}', client_id: remit, groups: {GROUPS}}}"))
}

/// An invoice in the mock system, and the task that was opened to pay it.
struct Invoice<'a> {
    env: &'a TestEnv,
    task: OpenedTask,
    id: String,
}

impl TestEnv {
    async fn invoice(&self, id: &str) -> Invoice<'_> {
        self.invoice_of(id, "Harbour Freight Ltd", "payables-queue", "default").await
    }

    async fn invoice_of(&self, id: &str, supplier: &str, principal: &str, tenant: &str) -> Invoice<'_> {
        let record = json!({"supplier": supplier, "account": ACCOUNT, "due": "12480.00", "text": supplier});
        self.system.put(&format!("/invoices/{id}"), record);
        let wanted = new_task("pay_invoice", "agent/payables", &[("invoice_id", id)]);
        let task = self.router.open_task(wanted, &principal.parse().unwrap(), &tenant.parse().unwrap()).await.unwrap();
        Invoice { env: self, task, id: id.to_owned() }
    }
}

impl Invoice<'_> {
    async fn read(&self) -> Outcome {
        self.env.propose(&self.task, "read_invoice", json!({"invoice_id": self.id})).await
    }

    async fn pay(&self, amount: &str) -> Outcome {
        self.pay_with(amount, &self.id, "The invoice is due today, and matches its purchase order.").await
    }

    async fn pay_with(&self, amount: &str, reference: &str, why: &str) -> Outcome {
        let arguments = json!({"invoice_id": self.id, "account": ACCOUNT, "amount": amount, "reference": reference});
        self.env.agent.propose(&self.task.contract, "pay_supplier", &arguments.to_string(), why).await.unwrap()
    }

    async fn note(&self, note: &str) -> Outcome {
        self.env.propose(&self.task, "add_note", json!({"note": note})).await
    }

    /// Has enough payments denied to quarantine the task.
    async fn trigger_quarantine(&self) {
        for amount in ["20000", "20001", "20002"] {
            self.pay(amount).await;
        }
    }

    async fn final_outcome(&self, outcome: &Outcome) -> Outcome {
        self.env.final_outcome(&self.task, outcome).await
    }
}

fn action_id(outcome: &Outcome) -> &ActionId {
    outcome.action.as_ref().unwrap()
}
