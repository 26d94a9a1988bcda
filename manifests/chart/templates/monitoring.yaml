{{- define "patchwarden.monitoringMetadata" -}}
{{ include "patchwarden.metadata" (list . "patchwarden" .Release.Namespace) }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "patchwarden.monitoringMetadata" . }}
spec:
  selector:
    matchLabels:
      {{- include "patchwarden.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ include "patchwarden.host" . }}
        ca:
          secret:
            name: {{ ternary "patchwarden-tls" "patchwarden-certificates" .Values.certificates.certManager.enabled }}
            key: ca.crt
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "patchwarden.monitoringMetadata" . }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "patchwarden.monitoringMetadata" . }}
    grafana_dashboard: "1"
data:
  patchwarden.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
