# The Kubernetes API server itself is the system. Nothing runs between it and Remit.
format: 1

systems:
  cluster:
    http: ${KUBE_URL}
    tls: {ca: "${KUBE_SECRETS}/ca.crt"}
    # Both files are read at each use, so projected tokens can rotate.
    bearer: {file: "${KUBE_SECRETS}/executor-token"}
    lookup_bearer: {file: "${KUBE_SECRETS}/lookup-token"}

lookups:
  pod: {params: [namespace, name], system: cluster, get: "/api/v1/namespaces/{namespace}/pods/{name}"}

routes:
  - {router: pager, profiles: [tend_app], workloads: [agent/on-call]}

people:
  on-call-engineer: {roles: [sre]}
  compliance: {roles: [operator, auditor]}

budgets:
  # Across tasks, so that a new alert does not bring new restarts.
  restarts: {per: [namespace, app], window: 1h, calls: 2}
