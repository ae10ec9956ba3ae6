# The access that `seatrial test --on argo` needs. Give cluster.service_account: seatrial-pod.
#
#   kubectl apply --namespace tests -f rbac-argo.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seatrial-argo
rules:
  - {apiGroups: [argoproj.io], resources: [workflows], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-argo
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seatrial-argo}
subjects:
  - {kind: ServiceAccount, name: seatrial}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial-pod
---
# Argo's own executor, in each pod, reports to its controller in this way.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seatrial-pod
rules:
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-pod
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seatrial-pod}
subjects:
  - {kind: ServiceAccount, name: seatrial-pod}
