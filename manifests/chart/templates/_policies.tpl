{{/* Parts of the ValidatingAdmissionPolicies that narrow the service account's rights further than RBAC can. */}}
{{- define "patchwarden.byOwnAccount" -}}
matchConditions:
  - name: by-patchwarden
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:patchwarden'
{{- end }}

{{/* Takes the root and a policy's name. */}}
{{- define "patchwarden.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "patchwarden.metadata" . }}
spec:
  policyName: {{ last . }}
  validationActions: [Deny]
{{- end }}

{{/* Takes two CEL maps and some keys. True if the maps agree on every other key, even one that Kubernetes adds later. */}}
{{- define "patchwarden.sameBut" -}}
{{- $one := printf "dyn(%s)" (index . 0) -}}
{{- $other := printf "dyn(%s)" (index . 1) -}}
[{{ $one }}, {{ $other }}].all(side, side.all(key, key in {{ slice . 2 | toJson }} || key in {{ $one }} && key in {{ $other }} && {{ $one }}[key] == {{ $other }}[key]))
{{- end }}
