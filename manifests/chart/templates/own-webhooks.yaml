# The replicas write the token in each webhook's path, and the caBundle unless cert-manager does.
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
# Whoever may edit a webhook may point it at every Secret and Pod in the cluster. This narrows the right to those two.
# The name must stay: `kubectl apply` would leave an earlier policy of another name in force.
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
    - message: patchwarden may change only the caBundle and the path of its webhooks
      expression: |-
        {{- range $index, $side := list "object" "oldObject" }}
        {{ if $index }}== {{ end }}{{ $side }}.webhooks.map(hook, [
          dyn(hook.name), dyn(hook.?rules), dyn(hook.?failurePolicy), dyn(hook.clientConfig.?url),
          dyn(hook.clientConfig.?service.name), dyn(hook.clientConfig.?service.namespace),
          dyn(hook.clientConfig.?service.port),
          dyn(hook.?matchConditions), dyn(hook.?namespaceSelector), dyn(hook.?objectSelector),
          dyn(hook.?matchPolicy), dyn(hook.?reinvocationPolicy), dyn(hook.?sideEffects), dyn(hook.?timeoutSeconds),
          dyn(hook.admissionReviewVersions)])
        {{- end }}
---
{{ include "patchwarden.policyBinding" (list . "patchwarden-ca-bundle-only") }}
