{{- if not .Values.certificates.certManager.enabled }}
# The replicas fill this in. It is made here because the right to create a Secret cannot be limited to one name.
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
---
{{ include "patchwarden.binding" (list . "patchwarden-certificates" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "patchwarden.metadata" (list . "patchwarden-certificates") }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [patchwarden]
    verbs: [get, update]
---
{{ include "patchwarden.binding" (list . "patchwarden-certificates") }}
---
# Whoever may edit a webhook may point it at every Secret and Pod in the cluster. This narrows the right to caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "patchwarden.metadata" (list . "patchwarden-ca-bundle-only") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
        resourceNames: [patchwarden]
        operations: [UPDATE]
  {{- include "patchwarden.byOwnAccount" . | nindent 2 }}
  validations:
    - message: patchwarden may change only the caBundle of its webhooks
      expression: |-
        {{- range $index, $side := list "object" "oldObject" }}
        {{ if $index }}== {{ end }}{{ $side }}.webhooks.map(hook, [
          dyn(hook.name), dyn(hook.?rules), dyn(hook.clientConfig.?service), dyn(hook.?failurePolicy),
          dyn(hook.?matchConditions), dyn(hook.?namespaceSelector), dyn(hook.?objectSelector),
          dyn(hook.?matchPolicy), dyn(hook.?reinvocationPolicy), dyn(hook.?sideEffects), dyn(hook.?timeoutSeconds),
          dyn(hook.admissionReviewVersions)])
        {{- end }}
---
{{ include "patchwarden.policyBinding" (list . "patchwarden-ca-bundle-only") }}
{{- end }}
