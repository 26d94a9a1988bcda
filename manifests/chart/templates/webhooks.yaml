apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "patchwarden.configurationMetadata" . }}
webhooks:
  # The only one that fails closed.
  - name: policies.patchwarden.dev
    failurePolicy: {{ ternary "Ignore" "Fail" .Values.warnOnly }}
    rules:
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: [v1alpha1]
        resources: [envoypatchpolicies]
        operations: [CREATE, UPDATE]
    {{- include "patchwarden.webhook" (list . "/validate") | nindent 4 }}
      - name: changes-a-policy
        expression: |-
          {{ include "patchwarden.changesPolicy" . }}
  - name: resources.patchwarden.dev
    failurePolicy: Ignore
    rules:
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: [v1alpha1]
        resources:
          - envoypatchpolicies
          - clienttrafficpolicies
          - backendtrafficpolicies
          - securitypolicies
          - envoyextensionpolicies
          - envoyproxies
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [gateway.networking.k8s.io]
        apiVersions: ["*"]
        resources: [gatewayclasses, gateways, listenersets, httproutes, grpcroutes, tlsroutes, tcproutes, udproutes]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [patchwarden.dev]
        apiVersions: ["*"]
        resources: [patchguardrails, patchtemplates]
        operations: [CREATE, UPDATE, DELETE]
    {{- include "patchwarden.webhook" (list . "/validate") | nindent 4 }}
      - name: changes-no-policy
        expression: |-
          !({{ include "patchwarden.changesPolicy" . }})
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "patchwarden.configurationMetadata" . }}
webhooks:
  - name: rewrite.patchwarden.dev
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: [v1alpha1]
        resources: [envoypatchpolicies]
        operations: [CREATE, UPDATE]
    {{- include "patchwarden.webhook" (list . "/mutate") | nindent 4 }}
