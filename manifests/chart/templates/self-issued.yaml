{{- if not .Values.certificates.certManager.enabled }}
# The replicas fill this in, and create it again if it is deleted.
apiVersion: v1
kind: Secret
{{ include "patchwarden.metadata" (list . "patchwarden-certificates" .Release.Namespace) }}
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "patchwarden.metadata" (list . "patchwarden-certificates" .Release.Namespace) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [patchwarden-certificates]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
{{ include "patchwarden.binding" (list . "patchwarden-certificates" .Release.Namespace) }}
---
# The right to create cannot be limited to a name, and a Secret of the right type is filled with any account's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "patchwarden.metadata" (list . "patchwarden-own-secret-only") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: {{ .Release.Namespace | quote }} }
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE] }
  {{- include "patchwarden.byOwnAccount" . | nindent 2 }}
  validations:
    - message: patchwarden may create only its own Secrets
      expression: |-
        object.type == 'Opaque' && object.metadata.name == 'patchwarden-certificates'
        || object.type == 'patchwarden.dev/history' && object.metadata.name.startsWith('patchwarden-history-')
---
{{ include "patchwarden.policyBinding" (list . "patchwarden-own-secret-only") }}
{{- end }}
