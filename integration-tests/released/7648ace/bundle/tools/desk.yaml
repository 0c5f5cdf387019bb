read_invoice:
  version: 1
  owner: payables
  description: Read an invoice, with whatever its supplier wrote on it.
  duty: read
  risk: low
  args: {invoice_id: id}
  call: {system: desk, get: "/invoices/{invoice_id}"}
  returns: {fields: [order, note], trusted: [order]}

pay_invoice:
  version: 1
  owner: payables
  description: Pay an invoice.
  duty: commit
  risk: high
  effects: [moves money]
  reversible: false
  object: [invoice_id]
  once_per: [invoice_id]
  args: {invoice_id: id, account: id, amount: money, pay_on: date}
  currency: GBP
  cost: amount
  sends_to: [account]
  call:
    system: desk
    post: /payments
    json: {invoice: $invoice_id, account: $account, pence: $amount, pay_on: $pay_on}
    money: minor_units
  reconcile: {system: desk, get: "/by-key/{key}", settles_within: 12h}
  returns: {fields: [id], trusted: true}

flag_invoice:
  version: 1
  owner: payables
  description: Mark an invoice for a second look.
  duty: commit
  risk: low
  effects: [marks the invoice]
  reversible: true
  object: [invoice_id]
  once_per: task
  args: {invoice_id: id, order: {type: id, optional: true}}
  call: {system: desk, post: /flags, json: {invoice: $invoice_id, order: $order}}

recall_payment:
  version: 1
  owner: payables
  description: Ask for a payment back.
  duty: compensate
  risk: high
  effects: [asks for the money back]
  reversible: false
  object: [payment_id]
  # So that only `follows` keeps a second task from recalling the same payment.
  once_per: task
  args: {payment_id: id}
  call: {system: desk, post: "/payments/{payment_id}/recall"}
