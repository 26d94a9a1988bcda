{{- with .Values.certificates.certManager }}
{{- if .enabled }}
{{- if not .issuerRef }}
# A self-signed leaf would be its own CA, and each renewal would fail calls until bundle and pods had both caught up.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "patchwarden.metadata" (list $ "patchwarden-root" $.Release.Namespace) }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "patchwarden.metadata" (list $ "patchwarden-ca" $.Release.Namespace) }}
spec:
  isCA: true
  commonName: patchwarden CA
  duration: 43800h
  secretName: patchwarden-ca
  privateKey: { rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: patchwarden-root }
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "patchwarden.metadata" (list $ "patchwarden-ca" $.Release.Namespace) }}
spec:
  ca: { secretName: patchwarden-ca }
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "patchwarden.metadata" (list $ "patchwarden" $.Release.Namespace) }}
spec:
  secretName: patchwarden-tls
  dnsNames: [{{ include "patchwarden.host" $ }}]
  issuerRef: {{ .issuerRef | default (dict "kind" "Issuer" "name" "patchwarden-ca") | toJson }}
{{- end }}
{{- end }}
