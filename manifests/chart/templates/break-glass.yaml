apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "patchwarden.metadata" (list . "patchwarden-break-glass") }}
rules:
  # No such resource is served. The webhooks' match conditions ask for this right.
  - apiGroups: [patchwarden.dev]
    resources: [reviews]
    verbs: [break-glass]
{{- with .Values.breakGlass.subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "patchwarden.metadata" (list $ "patchwarden-break-glass") }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden-break-glass }
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
