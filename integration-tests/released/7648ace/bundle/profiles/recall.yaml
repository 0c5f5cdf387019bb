profile: recall
purpose: Recall one payment
lifetime_s: 86400

bindings:
  sent: {action: sent_id, tool: pay_invoice}

tools:
  recall_payment:
    follows: sent
    args:
      payment_id: {equals: sent.reference}
    budget: {calls: 1}
