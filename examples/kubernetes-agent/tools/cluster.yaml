list_pods:
  version: 1
  owner: platform
  description: List the app's pods, 50 at a time.
  duty: read
  risk: low
  args:
    cursor: {type: id, optional: true, description: "`metadata.continue` from the page before. Leave it out for the first page"}
  call:
    system: cluster
    get: /api/v1/namespaces/{task.namespace}/pods
    query: {labelSelector: {$format: "app={task.app}"}, limit: 50, continue: $cursor}
  returns:
    rows: items
    # A pod's `spec` holds its environment, which often holds secrets.
    fields: [metadata.name, status.phase]
    beside: [metadata.continue]
    more: {field: metadata.continue, optional: true}
    trusted: true

read_scale:
  version: 1
  owner: platform
  description: Read how many replicas the app wants and has.
  duty: read
  risk: low
  call: {system: cluster, get: "/apis/apps/v1/namespaces/{task.namespace}/deployments/{task.app}/scale"}
  returns: {fields: [metadata.resourceVersion, spec.replicas, status.replicas], trusted: true}

scale:
  version: 1
  owner: platform
  description: Set how many replicas the app wants. If somebody has changed it since you read it, read it again.
  duty: commit
  risk: medium
  effects: [starts or stops pods]
  reversible: true
  object: [{deployment: task.app}]
  once_per: call
  args:
    replicas: integer
    resource_version: {type: id, description: "`metadata.resourceVersion`, from read_scale"}
  call:
    system: cluster
    put: /apis/apps/v1/namespaces/{task.namespace}/deployments/{task.app}/scale
    json:
      apiVersion: autoscaling/v1
      kind: Scale
      metadata: {name: $task.app, resourceVersion: $resource_version}
      spec: {replicas: $replicas}
  # Here a conflict means that the version is stale, and that nothing was written.
  outcome: {status: {409: rejected}}
  reference: metadata.resourceVersion
  returns: {fields: [spec.replicas], trusted: true}

restart:
  version: 1
  owner: platform
  description: Replace the app's pods one by one, as `kubectl rollout restart` does.
  duty: commit
  risk: medium
  effects: [drops open connections]
  reversible: false
  object: [{deployment: task.app}]
  once_per: call
  call:
    system: cluster
    patch: /apis/apps/v1/namespaces/{task.namespace}/deployments/{task.app}
    headers: {Content-Type: application/merge-patch+json}
    json: {spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: $now}}}}}
  reference: metadata.resourceVersion

delete_pod:
  version: 1
  owner: platform
  description: Delete one of the app's pods. A person must approve.
  duty: commit
  risk: high
  effects: [ends the pod's work, loses its local files]
  reversible: false
  object: [{pod: name}]
  once_per: ["pod(task.namespace, name).metadata.uid"]
  args: {name: id}
  call:
    system: cluster
    delete: /api/v1/namespaces/{task.namespace}/pods/{name}
    # A new pod may have taken the name since the vote.
    json: {preconditions: {uid: "$pod(task.namespace, name).metadata.uid"}}
  outcome: {status: {409: rejected}}
  reference: metadata.uid
