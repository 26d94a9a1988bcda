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
    {{- include "patchwarden.webhook" (list .) | nindent 4 }}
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
    {{- include "patchwarden.webhook" (list .) | nindent 4 }}
      - name: changes-no-policy
        expression: |-
          !({{ include "patchwarden.changesPolicy" . }})
  - name: references.patchwarden.dev
    failurePolicy: Ignore
    rules:
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: [v1alpha1]
        resources: [backends, httproutefilters]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [gateway.networking.k8s.io]
        apiVersions: ["*"]
        resources: [backendtlspolicies, referencegrants]
        operations: [CREATE, UPDATE, DELETE]
    {{- include "patchwarden.webhook" (list .) | nindent 4 }}
      - name: changes-the-spec
        expression: object == null || oldObject == null || object.?spec != oldObject.?spec
  # The API server does not call for most ConfigMaps, so they do not wait for patchwarden even while it hangs.
  - name: configmaps.patchwarden.dev
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE, UPDATE, DELETE]
    {{- include "patchwarden.webhook" (list . "kube-system" "kube-public") | nindent 4 }}
      # Every pod, ours too, needs the first of these, and every namespace gets a copy of each.
      - name: not-a-root-ca
        expression: |-
          !((object != null ? object : oldObject).metadata.?name.orValue('')
            in ['kube-root-ca.crt', 'openshift-service-ca.crt', 'istio-ca-root-cert'])
      - name: changes-the-data
        expression: |-
          object == null || oldObject == null
          || object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData
      - name: envoy-gateway-could-read-it
        expression: |-
          {{- include "patchwarden.readableConfigMap" "object" | nindent 10 }}
          || {{ include "patchwarden.readableConfigMap" "oldObject" | indent 10 | trim }}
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
      # To lock those that an operator creates in a tenant's namespace.
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: [v1alpha1]
        resources: [clienttrafficpolicies, backendtrafficpolicies, securitypolicies, envoyextensionpolicies]
        operations: [CREATE]
    {{- include "patchwarden.webhook" (list .) | nindent 4 }}
  # Anyone may call this one. If it failed closed, the error would show them the path's token.
  - name: reviews.patchwarden.dev
    failurePolicy: Ignore
    rules:
      - apiGroups: [patchwarden.dev]
        apiVersions: [v1alpha1]
        resources: [patchreviews]
        operations: [CREATE]
    {{- include "patchwarden.webhook" (list .) | nindent 4 }}
