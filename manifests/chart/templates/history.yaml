{{- if .Values.audit.enabled }}
{{- $namespace := .Values.audit.historyNamespace | default (printf "%s-history" (trunc 55 .Release.Namespace)) }}
{{- if not .Values.audit.historyNamespace }}
# The last known good states are Secrets. RBAC cannot grant a prefix of names, so they have a namespace to themselves.
apiVersion: v1
kind: Namespace
{{ include "patchwarden.metadata" (list . $namespace) }}
  annotations: { helm.sh/resource-policy: keep }
{{- end }}
---
# Tells the replicas, `history` and `rollback` where that is.
apiVersion: v1
kind: ConfigMap
{{ include "patchwarden.metadata" (list . "patchwarden-history" .Release.Namespace) }}
  annotations: { helm.sh/resource-policy: keep }
data:
  namespace: {{ $namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "patchwarden.metadata" (list . "patchwarden-history" $namespace) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, delete]
---
{{ include "patchwarden.binding" (list . "patchwarden-history" $namespace) }}
{{- end }}
