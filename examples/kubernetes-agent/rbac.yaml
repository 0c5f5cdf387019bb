# What the cluster itself lets Remit do in one namespace. The profile narrows that to one app.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: remit-executor}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: remit-lookup}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: remit-executor}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: remit-lookup}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: remit-executor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: remit-executor}
subjects: [{kind: ServiceAccount, name: remit-executor}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: remit-lookup}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: remit-lookup}
subjects: [{kind: ServiceAccount, name: remit-lookup}]
