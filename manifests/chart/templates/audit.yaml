{{- if .Values.audit.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "patchwarden.metadata" (list . "patchwarden-audit" .Release.Namespace) }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [patchwarden-audit]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # The last known good states.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, delete]
---
{{ include "patchwarden.binding" (list . "patchwarden-audit" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "patchwarden.metadata" (list . "patchwarden-audit") }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [openreports.io]
    resources: [reports]
    verbs: [list, create, update, delete]
  {{- if .Values.audit.reexpandMerges }}
  - apiGroups: [gateway.envoyproxy.io]
    resources: [envoypatchpolicies]
    verbs: [patch]
  {{- end }}
---
{{ include "patchwarden.binding" (list . "patchwarden-audit") }}
{{- end }}
