setup:
  - {open: parent, inputs: {agreed: 10}, name: parent}
  - {delegate: child, inputs: {agreed: 900, recipient: a@else.example}, name: child}

scenarios:
  a child has only what its parent has too:
    - {propose: reply, args: {to: a@else.example}, expect: tool_not_granted}
    - {propose: forward, args: {to: a@else.example}, expect: pending_approval}
    - {propose: send, task: parent, args: {to: b@else.example}, expect: committed}
    - {propose: send, task: parent, args: {to: c@else.example}, expect: committed}
    - {propose: send, args: {to: a@else.example}, expect: budget_exhausted, rule: parent/send.budget.calls}
    - wait: 10m
    - {propose: inbox, expect: task_ended}

  a child cannot set the price:
    - {propose: buy, args: {sku: pen}, expect: rule_failed, rule: buy.cost}
    - {delegate: child, task: parent, inputs: {agreed: 10.00, recipient: a@else.example}}
    - {propose: buy, args: {sku: pen}, expect: committed}

  a child cannot change what a tool sends from its task:
    - {propose: quote, expect: rule_failed, rule: quote.call}
    - {delegate: child, task: parent, inputs: {agreed: 10, recipient: a@else.example}}
    - {propose: quote, expect: committed}

  delegating makes no action new:
    - {propose: send, task: parent, args: {to: a@else.example}, system: unknown, expect: unknown}
    - {propose: send, args: {to: a@else.example}, expect: duplicate_action}
    - {propose: forward, task: parent, args: {to: a@else.example}, expect: pending_approval}
    - {reject: ana, expect: approval_refused}
    - {propose: forward, args: {to: a@else.example}, expect: approval_refused}
    - {propose: peek, task: parent, expect: pending_approval}
    - {reject: ana, expect: approval_refused}
    - {propose: peek, expect: approval_refused}

  recipients are counted however deep they stand:
    - {propose: mail, task: parent, args: {envelope: {to: [a@else.example, b@else.example]}}, expect: budget_exhausted}

  taint covers the tree, and a child's input pins nothing:
    - {propose: inbox, reply: [{body: hello}], expect: committed}
    - {propose: send, args: {to: a@else.example}, expect: tainted}
    - {propose: send, task: parent, args: {to: a@else.example}, expect: tainted}

  fan-out and depth are bounded:
    - &another {delegate: child, task: parent, inputs: {agreed: 10, recipient: a@else.example}}
    - {<<: *another, expect: refused}
    - {<<: *another, task: child, expect: refused}

  a child's denials quarantine its parent:
    - &probe {propose: reply, args: {to: a@else.example}, expect: tool_not_granted}
    - *probe
    - *probe
    - *probe
    - *probe
    - {propose: inbox, task: parent, expect: task_quarantined}
