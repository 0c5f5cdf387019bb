//! A small bundle with a read and a payment, which draws no error and no warning.

use super::parts::BundleParts;

const SETTINGS: &str = "format: 1,
    people: {supervisor: {roles: [refund_approver]}, compliance: {roles: [operator, auditor]}},
    budgets: {refunds_per_day: {per: [principal], window: 24h, calls: 5, sum_amount: 600 GBP}}";

const DESK: &str = "http: '${DESK_URL}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}";

const READ_TOOL: &str = "version: 1, owner: support, description: Read a ticket., duty: read, risk: low,
    args: {ticket_id: id}, call: {system: desk, get: '/tickets/{ticket_id}'}, returns: {fields: [message]}";

const REFUND_TOOL: &str = "version: 1, owner: payments, description: Return money., duty: commit, risk: high,
    effects: [moves money], reversible: false, object: [payment_id], once_per: [payment_id],
    args: {payment_id: id, amount: money, reason: {type: enum, values: [charged_twice, never_arrived, gesture]}},
    currency: GBP, cost: amount,
    call: {system: desk, post: '/payments/{payment_id}/refunds', json: {pence: $amount, reason: $reason},
           money: minor_units},
    reconcile: {system: desk, get: '/refunds/{key}', settles_within: 30s},
    returns: {fields: [id], trusted: true}";

const REFUND_GRANT: &str = "
    args: {payment_id: {where: payment(payment_id).customer == customer},
           amount: {max: 240, where: amount <= payment(payment_id).unrefunded},
           reason: {one_of: [charged_twice, never_arrived]}},
    budget: {calls: 5, sum_amount: 1000}, draws_on: [refunds_per_day],
    approval: {when: cost > 200, by: refund_approver, show: [customer]}";

/// The step that opens a task under the profile `refund`.
pub(crate) const OPEN: &str = "open: refund, inputs: {ticket_id: T-1}";

/// The profile `refund`, which grants `read_ticket` and `refund_payment`. It has no scenario.
pub(crate) fn bundle() -> BundleParts {
    BundleParts::default()
        .settings(SETTINGS)
        .system("desk", DESK)
        .lookup("ticket", "params: [ticket_id], system: desk, get: '/tickets/{ticket_id}'")
        .lookup("payment", "params: [payment_id], system: desk, get: '/payments/{payment_id}'")
        .route("router: helpdesk, profiles: [refund], workloads: [agent/support]")
        .tool("read_ticket", READ_TOOL)
        .tool("refund_payment", REFUND_TOOL)
        .profile("refund", "lifetime_s: 1200, bindings: {customer: ticket.customer}")
        .grant("refund", "read_ticket", "args: {ticket_id: {equals: ticket_id}}, budget: {calls: 3}")
        .grant("refund", "refund_payment", REFUND_GRANT)
}

/// Shorthands for the parts of [`bundle`].
impl BundleParts {
    pub(crate) fn read_tool(self, keys: &str) -> Self {
        self.tool("read_ticket", keys)
    }

    pub(crate) fn refund_tool(self, keys: &str) -> Self {
        self.tool("refund_payment", keys)
    }

    pub(crate) fn read_grant(self, keys: &str) -> Self {
        self.grant("refund", "read_ticket", keys)
    }

    pub(crate) fn refund_grant(self, keys: &str) -> Self {
        self.grant("refund", "refund_payment", keys)
    }
}
