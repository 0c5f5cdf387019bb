profile: refund
purpose: Refund one customer's charges
lifetime_s: 7200

bindings:
  customer: charge.customer

budget: {denials: 1000000}

# Last, so that more grants can be appended.
tools:
  read_charge:
    args: {charge_id: {any: true}}
    budget: {calls: 1000000}

  refund:
    args:
      charge_id: {where: charge(args.charge_id).customer == customer}
      amount: {max: 240}
      reason: {one_of: [duplicate, not_received]}
    budget: {calls: 1000000, sum_amount: 10000000}
    draws_on: [per_day]
