profile: tend_app
purpose: Keep one app running during an alert
lifetime_s: 3600

inputs:
  namespace: id
  app: {type: id, pattern: "[a-z0-9]([-a-z0-9]*[a-z0-9])?"}

tools:
  list_pods:
    args:
      cursor: {from_results_of: list_pods.metadata.continue}
    budget: {calls: 20, rows: 500}

  read_scale:
    budget: {calls: 20}

  scale:
    args:
      replicas: {min: 2, max: 10}
      resource_version: {from_results_of: read_scale.metadata.resourceVersion}
    budget: {calls: 3}

  restart:
    budget: {calls: 2}
    draws_on: restarts

  delete_pod:
    args:
      name: {from_results_of: list_pods.metadata.name}
    where: pod(namespace, name).metadata.labels.app == app
    approval: {by: sre, show: ["pod(namespace, name).status.phase"]}
    budget: {calls: 3}
