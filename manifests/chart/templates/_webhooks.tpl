{{- define "patchwarden.configurationMetadata" -}}
{{ include "patchwarden.metadata" (list . "patchwarden") }}
  {{- if .Values.certificates.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/patchwarden
  {{- end }}
{{- end }}

{{/*
What every webhook has in common. Takes the root and a path, and ends inside the list of match conditions.
The release's namespace is left out, unless Envoy Gateway shares it: policies for merged gateways often live there.
*/}}
{{- define "patchwarden.webhook" -}}
{{- $root := first . -}}
{{- $excluded := $root.Values.webhook.excludedNamespaces -}}
{{- if ne $root.Release.Namespace $root.Values.envoyGateway.namespace -}}
{{- $excluded = append $excluded $root.Release.Namespace -}}
{{- end -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: {{ $root.Values.webhook.timeoutSeconds }}
clientConfig:
  service: { name: patchwarden, namespace: {{ $root.Release.Namespace | quote }}, path: {{ last . }} }
{{- with $excluded }}
namespaceSelector:
  matchExpressions:
    - { key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }} }
{{- end }}
matchConditions:
  {{- /*
  The annotation counts only in the write that sets or changes it, so a forgotten one skips nothing later.
  The right is checked cluster-wide and in our own group, where a tenant's wildcard Role does not reach.
  GitOps controllers are often cluster admins who apply what tenants wrote, so they never qualify.
  */}}
  - name: not-break-glass
    expression: |-
      !(object != null
        && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
        && (oldObject == null
          || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
            != object.metadata.annotations['patchwarden.dev/break-glass'])
        {{- with $root.Values.anyOrderRequesters }}
        && !{{ toJson . }}.exists(
          name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([]))
        {{- end }}
        && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())
{{- end }}

{{- define "patchwarden.changesPolicy" -}}
request.kind.kind == 'EnvoyPatchPolicy' && object != null && (oldObject == null || object.?spec != oldObject.?spec)
{{- end }}
