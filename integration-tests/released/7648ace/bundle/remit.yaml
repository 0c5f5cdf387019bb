format: 1

systems:
  desk:
    http: ${DESK_URL}
    bearer: {env: DESK_TOKEN}
    lookup_bearer: {env: DESK_READ_TOKEN}

lookups:
  invoice:
    params: [invoice_id]
    system: desk
    get: /invoices/{invoice_id}
    minor_units: {fields: [unpaid], currency: GBP}
  supplier: {params: [supplier_id], system: desk, get: "/suppliers/{supplier_id}"}

routes:
  - {router: accounts, profiles: [pay], workloads: [agent/payer]}
  - {router: accounts, profiles: [recall], workloads: [agent/recovery]}

people:
  manager: {roles: [manager]}
  controller: {roles: [controller]}
  director: {roles: [manager, controller]}
  compliance: {roles: [operator, auditor]}

budgets:
  payments_per_day: {per: [], window: 24h, calls: 50, sum_amount: 20000 GBP}
