# The Role comes last, since its rules are appended from docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata: {name: NAMESPACE}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: bystander}
---
apiVersion: v1
kind: Pod
metadata: {name: bystander}
spec:
  serviceAccountName: bystander
  nodeName: h1
  tolerations: [{operator: Exists}]
  containers: [{name: main, image: "sweep-test:1", command: [sleep, "2147483647"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sweep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sweep}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: USER}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: sweep}
