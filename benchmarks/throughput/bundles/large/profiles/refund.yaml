profile: refund
purpose: Move as many bytes as the limits allow
lifetime_s: 7200

bindings:
  customer: charge.customer

tools:
  list_events:
    args: {charge_id: {any: true}}
    budget: {calls: 1000}

  list_all_events:
    args: {charge_id: {any: true}}
    budget: {calls: 1000}

  read_archive:
    args: {charge_id: {any: true}}
    budget: {calls: 1000}

  file_document:
    args:
      charge_id: {where: charge(args.charge_id).customer == customer}
      text: {any: true}
    budget: {calls: 1000}
