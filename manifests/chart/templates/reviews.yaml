# `check` and `diff` ask by a dry run of a PatchReview. Anyone may, and is answered only about changes that they may make.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "patchwarden.metadata" (list . "patchwarden-ask") }}
rules:
  - apiGroups: [patchwarden.dev]
    resources: [patchreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "patchwarden.metadata" (list . "patchwarden-ask") }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden-ask }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "patchwarden.metadata" (list . "patchwarden-answer") }}
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
{{ include "patchwarden.binding" (list . "patchwarden-answer") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "patchwarden.metadata" (list . "patchwarden-dry-run-only") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [patchwarden.dev], apiVersions: ["*"], resources: [patchreviews], operations: [CREATE] }
  validations:
    - message: a PatchReview can be created only as a dry run
      expression: request.?dryRun.orValue(false)
---
{{ include "patchwarden.policyBinding" (list . "patchwarden-dry-run-only") }}
