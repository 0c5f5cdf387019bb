# The baseline's job: one lookup, three conditions, a budget and one call. The limits are too high to be reached.
format: 1

lookups:
  charge: {params: [charge_id], system: shop, get: "/charges/{charge_id}"}

routes:
  - {router: helpdesk, profiles: [refund], workloads: [agent/support], tenants: [default, other]}

budgets:
  per_day: {per: [principal], window: 24h, calls: 100000000, sum_amount: 1000000000 GBP}

limits:
  each: {calls_per_minute: 10000000, tasks_per_minute: 10000000}

people:
  ana: {roles: [operator, auditor, supervisor], keys: ["<key>"]}
  temp: {roles: [contractor]}

# Last, so that another system can be appended.
systems:
  shop: {http: "${BACKEND_URL}"}
