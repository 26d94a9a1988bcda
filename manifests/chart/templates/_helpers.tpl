{{/* Some objects are cluster-scoped, and a cluster needs one patchwarden, so names do not vary with the release. */}}
{{- define "patchwarden.selector" -}}
app.kubernetes.io/name: patchwarden
{{- end }}

{{- define "patchwarden.labels" -}}
{{ include "patchwarden.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the root, a name and, unless the object is cluster-scoped, a namespace. */}}
{{- define "patchwarden.metadata" -}}
metadata:
  name: {{ index . 1 }}
  {{- if eq (len .) 3 }}
  namespace: {{ index . 2 | quote }}
  {{- end }}
  labels:
    {{- include "patchwarden.labels" (first .) | nindent 4 }}
{{- end }}

{{/* Takes the root, a role's name and, unless it is a ClusterRole, its namespace. */}}
{{- define "patchwarden.binding" -}}
{{- $role := ternary "Role" "ClusterRole" (eq (len .) 3) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
{{ include "patchwarden.metadata" . }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ index . 1 }} }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: {{ (first .).Release.Namespace | quote }} }
{{- end }}

{{- define "patchwarden.host" -}}
patchwarden.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "patchwarden.port" -}}
8443
{{- end }}

{{- define "patchwarden.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion | toString }}
{{- end }}

{{- define "patchwarden.envoyImage" -}}
{{ .Values.envoy.image.repository }}:{{ .Values.envoy.image.tag }}
{{- end }}

{{- define "patchwarden.envoyPod" -}}
patchwarden-envoy-0
{{- end }}

{{- define "patchwarden.twinImage" -}}
{{ .Values.twin.image.repository }}:{{ .Values.twin.image.tag }}
{{- end }}

{{/* Empty for no. */}}
{{- define "patchwarden.twinFollows" -}}
{{ if and .Values.twin.enabled .Values.twin.followController }}true{{ end }}
{{- end }}

{{- define "patchwarden.podSecurity" -}}
securityContext:
  runAsNonRoot: true
  {{- if and .Values.runAsUser (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
  runAsUser: {{ int64 .Values.runAsUser }}
  runAsGroup: {{ int64 .Values.runAsUser }}
  {{- end }}
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "patchwarden.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}
