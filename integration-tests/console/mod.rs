//! The console, logins, passkeys and webhooks, in front of a payables agent.

mod browser;
mod logins;
mod pages;
mod passkeys;
mod tenants;
mod webhooks;

use remit_client::OpenedTask;
use remit_contract::{ActionId, Outcome};
use serde_json::json;

use crate::support::world::new_task;
use crate::support::{Files, World};

const ACCOUNT: &str = "GB33BUKB20201555555555";
const GROUPS: &str =
    "{treasury: {roles: [treasurer]}, oncall: {roles: [operator]}, north-ops: {roles: [operator], tenants: [north]}}";

fn bundle() -> Files {
    Files::of([
        ("remit.yaml", include_str!("bundle/remit.yaml")),
        ("tools/bank.yaml", include_str!("bundle/tools/bank.yaml")),
        ("profiles/pay_invoice.yaml", include_str!("bundle/profiles/pay_invoice.yaml")),
    ])
}

fn with_login(issuer: &str, more: &str) -> Files {
    bundle().replace(
        "people:\n",
        &format!("login: {{issuer: '{issuer}', client_id: remit, groups: {GROUPS}{more}}}\npeople:\n"),
    )
}

struct Invoice<'a> {
    world: &'a World,
    task: OpenedTask,
    id: String,
}

impl World {
    async fn invoice(&self, id: &str) -> Invoice<'_> {
        self.invoice_of(id, "Harbour Freight Ltd", "payables-queue", "default").await
    }

    async fn invoice_of(&self, id: &str, supplier: &str, principal: &str, tenant: &str) -> Invoice<'_> {
        let record = json!({"supplier": supplier, "account": ACCOUNT, "due": "12480.00", "text": supplier});
        self.desk.put(&format!("/invoices/{id}"), record);
        let wanted = new_task("pay_invoice", "agent/payables", &[("invoice_id", id)]);
        let task = self.router.open_task(wanted, &principal.parse().unwrap(), &tenant.parse().unwrap()).await.unwrap();
        Invoice { world: self, task, id: id.to_owned() }
    }
}

impl Invoice<'_> {
    async fn read(&self) -> Outcome {
        self.world.propose(&self.task, "read_invoice", json!({"invoice_id": self.id})).await
    }

    async fn pay(&self, amount: &str) -> Outcome {
        self.pay_saying(amount, &self.id, "The invoice is due today, and matches its purchase order.").await
    }

    async fn pay_saying(&self, amount: &str, reference: &str, why: &str) -> Outcome {
        let arguments = json!({"invoice_id": self.id, "account": ACCOUNT, "amount": amount, "reference": reference});
        self.world.agent.propose(&self.task.contract, "pay_supplier", &arguments.to_string(), why).await.unwrap()
    }

    async fn note(&self, note: &str) -> Outcome {
        self.world.propose(&self.task, "add_note", json!({"note": note})).await
    }

    async fn get_quarantined(&self) {
        for amount in ["20000", "20001", "20002"] {
            self.pay(amount).await;
        }
    }

    async fn settled(&self, outcome: &Outcome) -> Outcome {
        self.world.settled(&self.task, outcome).await
    }
}

fn id(outcome: &Outcome) -> &ActionId {
    outcome.action.as_ref().unwrap()
}
