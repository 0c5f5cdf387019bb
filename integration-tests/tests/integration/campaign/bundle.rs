//! The bundle that the campaign runs: one tool that pays invoices, within two budgets.

use crate::support::BundleFiles;

/// In pounds. A team asks for more than its budget, so that every team runs into it.
pub(super) const TEAM_BUDGET: i64 = 600;
pub(super) const TASK_BUDGET: i64 = 250;

const SETTINGS: &str = "
format: 1
systems:
  bank: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}, timeout: 3s}
lookups: {invoice: {params: [invoice_id], system: bank, get: '/invoices/{invoice_id}'}}
routes: [{router: router, profiles: [pay], workloads: [agent]}]
people:
  compliance: {roles: [approver, operator, auditor]}

budgets: {team: {per: [principal], window: 7d}}";

const TOOL: &str = "
pay:
  version: 1
  owner: treasury
  description: Pay an invoice.
  duty: commit
  risk: high
  effects: [moves money]
  reversible: false
  object: [invoice_id]
  once_per: [invoice_id]
  args: {invoice_id: id, amount: money}
  currency: GBP
  cost: amount
  call:
    system: bank
    post: /pay
    json: {invoice: $invoice_id, pence: $amount, team: $principal, payer: $task.payer, key: $key}
    money: minor_units
  reconcile: {system: bank, get: '/by-key/{key}', settles_within: 5s}";

const PROFILE: &str = "
profile: pay
lifetime_s: 86400
inputs: {payer: id}
budget: {denials: 1000, failures: 1000, pending: 100}
tools:
  pay:
    args: {invoice_id: {any: true}, amount: {where: amount <= invoice(invoice_id).owed}}
    budget: {calls: 100}
    draws_on: [team]
    approval: {when: cost > 42, valid_for: 24h}";

pub(super) fn files() -> BundleFiles {
    BundleFiles::new([("remit.yaml", SETTINGS), ("tools/pay.yaml", TOOL), ("profiles/pay.yaml", PROFILE)])
        .add("budgets.team.sum_amount", &format!("{TEAM_BUDGET} GBP"))
        .add("profiles.pay.tools.pay.budget.sum_amount", &TASK_BUDGET.to_string())
}
