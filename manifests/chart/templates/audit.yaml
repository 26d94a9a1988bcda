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
  # To find the last known good states, and to move those of release 0.1.0 into Secrets.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, delete]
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
  - apiGroups: [patchwarden.dev]
    resources: [patchreports]
    verbs: [list, create, update, delete]
  - apiGroups: [patchwarden.dev]
    resources: [patchguardrails/status]
    verbs: [patch]
---
{{ include "patchwarden.binding" (list . "patchwarden-audit") }}
---
# Whoever may view a namespace may read its reports, which hold no secret and no other tenant's config.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-view
  labels:
    {{- include "patchwarden.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [patchwarden.dev]
    resources: [patchreports]
    verbs: [get, list, watch]
{{- end }}
