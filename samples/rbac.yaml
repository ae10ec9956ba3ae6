# The least access with which `seatrial test --on kubernetes` works. The pods themselves need none.
#
#   kubectl apply --namespace tests -f rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seatrial
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, delete]}
  # A run's Secret goes with its Job, so none is ever read or deleted.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  # They say why a pod does not start, or has died.
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seatrial}
subjects:
  - {kind: ServiceAccount, name: seatrial}
