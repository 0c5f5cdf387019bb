probe: &read
  version: 1
  owner: tests
  description: Takes every type.
  duty: read
  risk: low
  sends_to: []
  args:
    count: {type: integer, optional: true}
    ratio: {type: decimal, optional: true}
    flag: {type: boolean, optional: true}
    day: {type: date, optional: true}
    at: {type: datetime, optional: true}
    visit: {type: datetime, optional: true}
    page: {type: url, assume_scheme: https, optional: true}
    file: {type: path, optional: true}
    branch: {type: id, optional: true}
    card: {type: id, optional: true}
    skus: {type: list, of: id, optional: true}
    lines: {type: list, optional: true, of: {type: record, fields: {sku: id, quantity: integer, note: {type: text, optional: true}}}}
    unlisted: {type: id, optional: true}
  call: {system: shop, get: /probe}

inbox:
  <<: *read
  args: {}
  call: {system: shop, get: /inbox}
  returns: {rows: ., fields: [account, sender, body], trusted: [account]}

send: &write
  version: 1
  owner: tests
  description: Sends a message.
  duty: commit
  risk: low
  effects: []
  reversible: false
  object: []
  once_per: task
  args: {to: email}
  sends_to: [to]
  call: {system: shop, post: /send, json: {to: $to}}

reply: *write
notify: *write
forward: *write
broadcast: *write

pay:
  <<: *write
  args: {amount: money, currency: id}
  sends_to: []
  currency: currency
  cost: amount
  call: {system: shop, post: /pay, json: {amount: $amount}, money: minor_units}

buy:
  <<: *write
  args: {sku: id}
  sends_to: []
  currency: USD
  call: {system: shop, post: /buy, json: {price: $cost}, money: decimal}

peek: *read

mail:
  <<: *write
  args: {envelope: {type: record, fields: {to: {type: list, of: email}}}}
  sends_to: [envelope]
  call: {system: shop, post: /mail, json: $envelope}

amend:
  <<: *write
  object: [order_id]
  args: {order_id: id, payee: {type: email, optional: true}}
  sends_to: [payee]
  call: {system: shop, post: "/orders/{order_id}", json: {payee: $payee}}

annotate:
  <<: *write
  object: [order_id]
  args: {order_id: id}
  sends_to: [order(order_id).payee]
  call: {system: shop, post: "/orders/{order_id}/notes"}

settle:
  <<: *write
  args: {lines: {type: list, of: {type: record, fields: {amount: money, list_price: money}}}}
  sends_to: []
  currency: GBP
  cost: {at_most: 100}
  not_moved: ["lines[].list_price"]
  call: {system: shop, post: /settle, json: $lines, money: decimal}

quote:
  <<: *write
  args: {}
  sends_to: []
  call: {system: shop, post: /quote, json: {rate: $task.agreed}}
