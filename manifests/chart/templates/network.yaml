apiVersion: v1
kind: Service
{{ include "patchwarden.metadata" (list . "patchwarden" .Release.Namespace) }}
spec:
  selector:
    {{- include "patchwarden.selector" . | nindent 4 }}
  ports:
    - { name: https, port: 443, targetPort: https }
{{- if .Values.networkPolicy.enabled }}
{{- /* A replica whose twin is down asks the others about theirs. */}}
{{- $replicas := dict "podSelector" (dict "matchLabels" (include "patchwarden.selector" . | fromYaml)) }}
---
# Envoy Gateway opens its ports on every address of the pod. This keeps the twin's closed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "patchwarden.metadata" (list . "patchwarden" .Release.Namespace) }}
spec:
  podSelector:
    matchLabels:
      {{- include "patchwarden.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - { protocol: TCP, port: {{ include "patchwarden.port" . }} }
      {{- with .Values.networkPolicy.from }}
      from: {{ append . $replicas | toJson }}
      {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{ append . (dict "to" (list $replicas)) | toJson }}
  {{- end }}
{{- end }}
