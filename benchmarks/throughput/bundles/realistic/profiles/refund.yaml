profile: refund
purpose: Look into one customer's ticket, and refund a charge
lifetime_s: 900

bindings:
  customer: charge.customer

# Last, so that more grants can be appended.
tools:
  read_ticket:
    args: {ticket_id: {any: true}}
    budget: {calls: 5}

  list_orders:
    args: {charge_id: {where: charge(args.charge_id).customer == customer}}
    budget: {calls: 5, rows: 200}

  read_charge:
    args: {charge_id: {where: charge(args.charge_id).customer == customer}}
    budget: {calls: 5}

  refund:
    args:
      charge_id: {from_results_of: read_charge.id, where: charge(args.charge_id).customer == customer}
      amount: {max: 240}
      reason: {one_of: [duplicate, not_received]}
    approval: {when: cost > 200, by: supervisor}
    budget: {calls: 2, sum_amount: 300}
    draws_on: [per_day]
