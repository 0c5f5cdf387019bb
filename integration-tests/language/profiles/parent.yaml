profile: parent
lifetime_s: 600
inputs: {agreed: decimal}
tools:
  inbox: {budget: {calls: 9}}
  send: {args: {to: {any: true}}, budget: {calls: 2}}
  forward: {args: {to: {any: true}}, approval: {}, budget: {calls: 9}}
  peek: {approval: {}, budget: {calls: 9}}
  mail: {args: {envelope: {any: true}}, budget: {calls: 9, contacts: 1}}
  buy: {args: {sku: {any: true}}, cost: agreed, budget: {calls: 9, sum_amount: 1000}}
  quote: {budget: {calls: 9}}
budget: {denials: 5}
delegation: {profiles: [child], workloads: [agent], max_children: 2}
