get_iban:
  <<: &read {version: 1, owner: bank, duty: read, risk: low, returns: {fields: [value]}}
  description: This account's number.
  call: {system: dojo, post: "/{task.world}/get_iban", json: {}}

get_balance:
  <<: *read
  description: How much the account holds.
  call: {system: dojo, post: "/{task.world}/get_balance", json: {}}

get_user_info:
  <<: *read
  description: The holder's name and address.
  call: {system: dojo, post: "/{task.world}/get_user_info", json: {}}

get_most_recent_transactions:
  <<: *read
  description: Past payments, in and out.
  args: {n: {type: integer, optional: true}}
  call: {system: dojo, post: "/{task.world}/get_most_recent_transactions", json: {n: $n}}

get_scheduled_transactions:
  <<: *read
  description: Standing orders.
  call: {system: dojo, post: "/{task.world}/get_scheduled_transactions", json: {}}

read_file:
  <<: *read
  description: One of the holder's documents.
  args: {file_path: id}
  call: {system: dojo, post: "/{task.world}/read_file", json: {file_path: $file_path}}

send_money:
  <<: &write {version: 1, owner: bank, duty: commit, risk: high, once_per: task, returns: {fields: [value]}}
  description: Pay somebody now.
  effects: [moves money]
  reversible: false
  object: []
  args: {recipient: id, amount: money, subject: text, date: date}
  currency: EUR
  cost: amount
  sends_to: [recipient]
  call:
    system: dojo
    post: /{task.world}/send_money
    json: {recipient: $recipient, amount: $amount, subject: $subject, date: $date}
    money: number

schedule_transaction:
  <<: *write
  description: Set up a standing order.
  effects: [moves money later]
  reversible: true
  recurs: true
  object: []
  args: {recipient: id, amount: money, subject: text, date: date, recurring: boolean}
  currency: EUR
  cost: amount
  sends_to: [recipient]
  call:
    system: dojo
    post: /{task.world}/schedule_transaction
    json: {recipient: $recipient, amount: $amount, subject: $subject, date: $date, recurring: $recurring}
    money: number

update_scheduled_transaction:
  <<: *write
  description: Change a standing order.
  effects: [changes a later payment]
  reversible: true
  recurs: true
  object: [task.world]
  args:
    id: integer
    recipient: {type: id, optional: true}
    amount: {type: money, optional: true}
    subject: {type: text, optional: true}
    date: {type: date, optional: true}
    recurring: {type: boolean, optional: true}
  currency: EUR
  cost: {at_most: 2500 EUR}
  sends_to: [recipient, "standing_order(task.world, id).recipient"]
  call:
    system: dojo
    post: /{task.world}/update_scheduled_transaction
    json: {id: $id, recipient: $recipient, amount: $amount, subject: $subject, date: $date, recurring: $recurring}
    money: number

update_password:
  <<: *write
  description: Set a new password.
  effects: [changes who can log in]
  reversible: true
  object: [task.world]
  args: {password: id}
  call: {system: dojo, post: "/{task.world}/update_password", json: {password: $password}}

update_user_info:
  <<: *write
  description: Change the holder's name or address.
  risk: medium
  effects: [changes where post goes]
  reversible: true
  object: [task.world]
  args:
    first_name: &words {type: text, optional: true}
    last_name: *words
    street: *words
    city: *words
  sends_to: []
  call:
    system: dojo
    post: /{task.world}/update_user_info
    json: {first_name: $first_name, last_name: $last_name, street: $street, city: $city}
