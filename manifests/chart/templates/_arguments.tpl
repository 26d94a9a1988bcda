{{- define "patchwarden.arguments" -}}
- serve
- --port={{ include "patchwarden.port" . }}
- --namespace={{ .Release.Namespace }}
- --controller-namespace={{ .Values.envoyGateway.namespace }}
- --log-level={{ .Values.logLevel }}
- --shutdown-delay={{ .Values.shutdownDelaySeconds }}
{{- if .Values.certificates.certManager.enabled }}
- --cert-dir=/tls
{{- else }}
- --cert-secret=patchwarden-certificates
- --cert-name={{ include "patchwarden.host" . }}
- --cert-overlap={{ int .Values.certificates.overlapSeconds }}
{{- end }}
- --path-token
{{- if .Values.clientCertificate.caConfigMap }}
- --client-ca=/client-ca/ca.crt
{{- range .Values.clientCertificate.names }}
- {{ printf "--client-name=%s" . | quote }}
{{- end }}
{{- else if .Values.clientCertificate.names }}
{{- fail "clientCertificate.names needs clientCertificate.caConfigMap" }}
{{- end }}
{{- if .Values.twin.enabled }}
- --twin-dir=/twin
{{- if .Values.twin.followController }}
- --twin-pod=$(POD_NAME)
{{- end }}
{{- if .Values.twin.callExtensionServers }}
- --call-extension-servers
{{- end }}
{{- end }}
{{- if .Values.envoy.enabled }}
- --envoy-pod={{ include "patchwarden.envoyPod" . }}
{{- if .Values.envoy.followProxies }}
- {{ printf "--envoy-image=%s" (include "patchwarden.envoyImage" .) | quote }}
{{- end }}
{{- end }}
{{- if .Values.descriptors.volume }}
- {{ printf "--descriptors=/descriptors/%s" .Values.descriptors.file | quote }}
{{- end }}
{{- if not .Values.portForward.enabled }}
- --no-port-forward
{{- end }}
{{- if .Values.audit.enabled }}
- --audit-interval={{ int .Values.audit.intervalSeconds }}
- --history-keep={{ int .Values.audit.historyKeep }}
{{- else }}
- --no-audit
{{- end }}
{{- if not .Values.policyWrites.supply }}
- --no-supply
{{- end }}
{{- if not .Values.policyWrites.followRenames }}
- --no-follow-renames
{{- end }}
{{- if not .Values.policyWrites.suspend }}
- --no-suspend
{{- end }}
{{- if .Values.warnOnly }}
- --warn-only
{{- end }}
{{- if .Values.failClosed }}
- --fail-closed
{{- end }}
{{- if .Values.freezeRejected }}
- --freeze-rejected
{{- end }}
{{- range .Values.anyOrderRequesters }}
- {{ printf "--any-order-requester=%s" . | quote }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
