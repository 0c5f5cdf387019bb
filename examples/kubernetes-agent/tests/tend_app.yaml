records:
  pod:
    shop:
      web-1: {metadata: {uid: u-1, labels: {app: web}}, status: {phase: Failed}}

setup:
  - {open: tend_app, inputs: {namespace: shop, app: web}}

scenarios:
  it scales only within limits, and only from a version that it has read:
    - {propose: scale, args: {replicas: 4, resource_version: "7"}, expect: rule_failed}
    - {propose: read_scale, reply: {metadata: {resourceVersion: "7"}}, expect: committed}
    - {propose: scale, args: {replicas: 0, resource_version: "7"}, expect: rule_failed}
    - {propose: scale, args: {replicas: 4, resource_version: "7"}, expect: committed}

  a new task brings no new restarts:
    - {propose: restart, expect: committed}
    - {propose: restart, expect: committed}
    - {open: tend_app, inputs: {namespace: shop, app: web}}
    - {propose: restart, expect: budget_exhausted}
    - {wait: 62m}
    - {open: tend_app, inputs: {namespace: shop, app: web}}
    - {propose: restart, expect: committed}

  a pod is deleted only with approval:
    - {propose: delete_pod, args: {name: web-1}, expect: rule_failed}
    - {propose: list_pods, reply: {items: [{metadata: {name: web-1}}]}, expect: committed}
    - {propose: delete_pod, args: {name: web-1}, expect: pending_approval}
    - {approve: on-call-engineer, expect: committed}
