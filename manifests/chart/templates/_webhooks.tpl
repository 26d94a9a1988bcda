{{- define "patchwarden.configurationMetadata" -}}
{{ include "patchwarden.metadata" (list . "patchwarden") }}
  annotations:
    # AKS would otherwise edit the namespace selectors, which exempts some namespaces and makes upgrades conflict.
    admissions.enforcer/disabled: "true"
  {{- if .Values.certificates.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/patchwarden
  {{- end }}
{{- end }}

{{/*
What every webhook has in common. Takes the root and any more namespaces to leave out, and ends inside the list of match conditions.
The release's namespace is left out, unless Envoy Gateway shares it: policies for merged gateways often live there.
*/}}
{{- define "patchwarden.webhook" -}}
{{- $root := first . -}}
{{- $excluded := concat $root.Values.webhook.excludedNamespaces (rest .) -}}
{{- if ne $root.Release.Namespace $root.Values.envoyGateway.namespace -}}
{{- $excluded = append $excluded $root.Release.Namespace -}}
{{- end -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: {{ $root.Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    name: patchwarden
    namespace: {{ $root.Release.Namespace | quote }}
    {{- /* The replicas write the path. An apply keeps a field that the manifest leaves out. */}}
{{- with $excluded }}
namespaceSelector:
  matchExpressions:
    - { key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }} }
{{- end }}
matchConditions:
  {{- /*
  The annotation counts only in the write that sets or changes it, so a forgotten one skips nothing later.
  The right is checked cluster-wide and in our own group, where a tenant's wildcard Role does not reach.
  Controllers are often cluster admins who apply what tenants wrote. So a service account qualifies only when it is
  named, and a GitOps controller never does.
  */}}
  {{- $accounts := list }}
  {{- range $root.Values.breakGlass.subjects }}
  {{- if eq .kind "ServiceAccount" }}
  {{- $accounts = append $accounts (printf "system:serviceaccount:%s:%s" .namespace .name) }}
  {{- else if eq .kind "User" }}
  {{- $accounts = append $accounts .name }}
  {{- end }}
  {{- end }}
  - name: not-break-glass
    expression: |-
      !(object != null
        && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
        && (oldObject == null
          || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
            != object.metadata.annotations['patchwarden.dev/break-glass'])
        && (!request.userInfo.username.startsWith('system:serviceaccount:')
          || request.userInfo.username in {{ toJson $accounts }})
        {{- with $root.Values.anyOrderRequesters }}
        && !{{ toJson . }}.exists(
          name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([])
            || name == 'fieldManager:' + string(dyn(request).?options.?fieldManager.orValue('')))
        {{- end }}
        && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())
{{- end }}

{{- define "patchwarden.changesPolicy" -}}
request.kind.kind == 'EnvoyPatchPolicy' && object != null && (oldObject == null || object.?spec != oldObject.?spec)
{{- end }}

{{/*
Takes `object` or `oldObject`. True if Envoy Gateway could make something of that ConfigMap. It reads a few keys by name,
and falls back on the first, which is then a certificate, a key set, Lua, or a response body, where Envoy expands `%`.
*/}}
{{- define "patchwarden.readableConfigMap" -}}
{{ . }} != null && (
  ['ca.crt', 'ca.crl', 'jwks', 'lua', 'proto-descriptor', 'response.body'].exists(key,
    key in {{ . }}.?data.orValue({}) || key in {{ . }}.?binaryData.orValue({}))
  || size({{ . }}.?data.orValue({})) > 0 && [{{ . }}.data[{{ . }}.data.map(key, key).min()]].exists(first,
    size(first) <= 300000 && (
      first.contains('-----BEGIN') || first.contains('"kty"') || first.contains('envoy_on_')
      || size(first) <= 16384 && size({{ . }}.data) == 1 && first.contains('%'))))
{{- end }}
