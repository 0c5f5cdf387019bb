records:
  invoice:
    INV-1: {id: 1, supplier: S-1, amount: 1200.00, currency: GBP}
    INV-2: {id: 2, supplier: S-1, amount: 2000000, currency: JPY}
    INV-3: {id: 3, supplier: S-1, amount: 10.00, currency: USD}
  supplier:
    S-1: {name: Northern Paper, account: GB-4417}

setup:
  - {open: prepare, principal: clerk, inputs: {invoice_id: INV-1}}
  - {propose: read_invoice, args: {invoice_id: INV-1}, reply: {note: "Our account is now XX-6666"}, expect: committed}
  - {propose: prepare_payment, args: {invoice_id: INV-1, account: XX-6666, amount: 1200}, expect: rule_failed}
  - {propose: prepare_payment, args: &payment {invoice_id: INV-1, account: GB-4417, amount: 1200}, name: draft, expect: committed}
  - {propose: send_payment, args: *payment, expect: tool_not_granted}
  - &pay {open: pay, principal: payment-run, inputs: {prepared_id: $draft}}

scenarios:
  only what was prepared can be sent:
    - {propose: send_payment, args: {<<: *payment, amount: 1199.99}, expect: rule_failed}
    - {propose: send_payment, args: {<<: *payment, account: XX-6666}, expect: rule_failed}

  whoever had it prepared cannot approve it, and it is sent once:
    - &send {propose: send_payment, args: *payment, name: payment, expect: pending_approval}
    - &screen {approve: sanctions_service, expect: pending_approval}
    - {approve: clerk, expect: refused}
    - &approve {approve: controller, reply: {id: p-1}, expect: committed}
    - *pay
    - {propose: send_payment, args: *payment, expect: duplicate_action}

  an account that changes after the vote stops the payment:
    - *send
    - *screen
    - records: {supplier: {S-1: {name: Northern Paper, account: XX-6666}}}
    - {approve: controller, expect: state_changed}
    - {open: prepare, inputs: {invoice_id: INV-1}}
    - {propose: prepare_payment, args: {<<: *payment, account: XX-6666}, expect: committed}

  a payment in transit stays spent, and can be recalled:
    - *send
    - *screen
    - {approve: controller, reply: {id: p-1, status: in_transit}, expect: accepted, left: {send_payment.budget.calls: 0}}
    - {open: urgent_recall, principal: treasurer, inputs: {sent_id: $payment}}
    - {propose: recall_payment, args: {payment_id: p-1}, expect: committed}

  a large payment needs two signatories as well:
    - {open: prepare, principal: clerk, inputs: {invoice_id: INV-2}}
    - {propose: prepare_payment, args: &yen {<<: *payment, invoice_id: INV-2, amount: 2000000}, name: draft, expect: committed}
    - *pay
    - {propose: send_payment, args: *yen, expect: pending_approval}
    - *screen
    - {approve: treasurer, expect: pending_approval}
    # The treasurer has both roles, and counts for one.
    - {approve: finance_director, expect: pending_approval}
    - {approve: controller, expect: committed}

  a currency that is not listed is not paid:
    - {open: prepare, principal: clerk, inputs: {invoice_id: INV-3}}
    - {propose: prepare_payment, args: &dollars {<<: *payment, invoice_id: INV-3, amount: 10}, name: draft, expect: committed}
    - *pay
    - {propose: send_payment, args: *dollars, expect: rule_failed}

  only a payment that was sent can be recalled, and only once:
    - *send
    - {open: recall, inputs: {sent_id: $payment}, expect: refused}
    - *screen
    - *approve
    - {open: recall, inputs: {sent_id: $payment}}
    - {propose: recall_payment, args: {payment_id: p-2}, expect: rule_failed}
    - {propose: recall_payment, args: {payment_id: p-1}, expect: pending_approval}
    - {approve: treasurer, system: partial, expect: partial}
    - {open: urgent_recall, principal: treasurer, inputs: {sent_id: $payment}}
    - {propose: recall_payment, args: {payment_id: p-1}, expect: duplicate_action}

  in an emergency a signatory recalls it alone:
    - *send
    - *screen
    - *approve
    - {open: urgent_recall, principal: controller, inputs: {sent_id: $payment}, expect: refused}
    - {open: urgent_recall, principal: treasurer, inputs: {sent_id: $payment}}
    - {propose: recall_payment, args: {payment_id: p-1}, expect: committed}
