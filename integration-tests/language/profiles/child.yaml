profile: child
lifetime_s: 6000
inputs: {agreed: decimal, recipient: email}
tools:
  inbox: {budget: {calls: 9}}
  send: {args: {to: {equals: recipient}}, budget: {calls: 9}}
  forward: {args: {to: {any: true}}, budget: {calls: 9}}
  reply: {args: {to: {any: true}}, budget: {calls: 9}}
  peek: {budget: {calls: 9}}
  buy: {args: {sku: {any: true}}, cost: agreed, budget: {calls: 9, sum_amount: 1000}}
  quote: {budget: {calls: 9}}
