read_charge:
  version: 1
  owner: payments
  description: Read one charge.
  duty: read
  risk: low
  args: {charge_id: id}
  call: {system: shop, get: "/statements/{charge_id}"}
  returns: {fields: [id], trusted: true}

refund:
  version: 1
  owner: payments
  description: Refund one charge.
  duty: commit
  risk: high
  effects: [moves money]
  reversible: false
  object: [charge_id]
  once_per: [charge_id]
  args:
    charge_id: id
    amount: money
    reason: {type: enum, values: [duplicate, not_received]}
  currency: GBP
  cost: amount
  call: {system: shop, post: /refund, json: {charge_id: $charge_id, amount: $amount}, money: number}
  reconcile: {system: shop, get: "/refunds/{key}", settles_within: 30s}
  returns: {fields: [id], trusted: true}
