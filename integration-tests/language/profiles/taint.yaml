profile: taint
lifetime_s: 600
inputs:
  named_by_user: {type: list, of: email, optional: true}
tools:
  inbox: {budget: {calls: 9}}
  send: {args: {to: {any: true}}, budget: {calls: 9}}
  reply: {args: {to: {from_results_of: inbox.sender}}, budget: {calls: 9}}
  notify: {args: {to: {any_of: [{from_results_of: inbox.account}, {in: named_by_user}], else: approve}}, budget: {calls: 9}}
  forward: {args: {to: {any: true}}, when_tainted: approve, budget: {calls: 9}}
  broadcast: {args: {to: {one_of: [all@firm.example]}}, when_tainted: deny, until: send, budget: {calls: 9}}
  amend: {args: {order_id: {any: true}, payee: {in: named_by_user}}, budget: {calls: 9}}
  annotate: {args: {order_id: {one_of: [o1]}}, budget: {calls: 9, contacts: 1}}
