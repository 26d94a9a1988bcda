# Rendered from the chart by manifests/render. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: patchwarden-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: patchwarden/crds/patchguardrails.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: patchguardrails.patchwarden.dev
spec:
  group: patchwarden.dev
  scope: Cluster
  names:
    kind: PatchGuardrail
    listKind: PatchGuardrailList
    plural: patchguardrails
    singular: patchguardrail
    categories:
      - patchwarden
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Profile
          type: string
          jsonPath: .spec.profile
        - name: Action
          type: string
          jsonPath: .spec.action
        - name: Violations
          type: integer
          jsonPath: .status.totalViolations
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Limits what patch policies may do, and what any change may take from a gateway.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                namespaceSelector:
                  description: The namespaces of the policies to judge; for require and drains, of the Gateways. All by default.
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      type: array
                      description: All must hold.
                      maxItems: 256
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        properties:
                          key:
                            type: string
                            minLength: 1
                            maxLength: 512
                          operator:
                            type: string
                            description: As in any label selector.
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            description: For In and NotIn.
                            maxItems: 256
                            items:
                              type: string
                gateways:
                  type: array
                  description: namespace/name of a Gateway, or the name of a merged class. * stands for any text. All by default.
                  maxItems: 256
                  items:
                    type: string
                    minLength: 1
                    maxLength: 512
                requesters:
                  description: Apply only to changes by these users or groups. Anyone's by default.
                  type: object
                  properties:
                    users:
                      type: array
                      description: User names. * stands for any text.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                    groups:
                      type: array
                      description: Group names. * stands for any text.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                action:
                  type: string
                  description: What a violation leads to. Deny by default.
                  enum:
                    - Deny
                    - Warn
                    - Audit
                profile:
                  type: string
                  description: A built-in set of rules. The default, privileged, has none.
                  enum:
                    - restricted
                    - baseline
                    - privileged
                sharedHosts:
                  type: array
                  description: Under restricted, the host names on which any namespace may serve paths. * stands for any text.
                  maxItems: 256
                  items:
                    type: string
                    minLength: 1
                    maxLength: 512
                fields:
                  description: Envoy fields that a policy changes, such as RouteAction.timeout.
                  type: object
                  properties:
                    allow:
                      type: array
                      description: When given, the only fields allowed.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                    forbid:
                      type: array
                      description: The fields that are never allowed.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                extensions:
                  description: Full names of extension types that a policy adds or edits. * stands for any text.
                  type: object
                  properties:
                    allow:
                      type: array
                      description: When given, the only types allowed.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                    forbid:
                      type: array
                      description: The types that are never allowed.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                priority:
                  description: The range of a policy's priority.
                  type: object
                  properties:
                    min:
                      type: integer
                    max:
                      type: integer
                maxOperations:
                  type: integer
                  description: The most operations in one policy.
                  minimum: 0
                templates:
                  description: Admit only policies made from a PatchTemplate.
                  type: object
                  required:
                    - allow
                  properties:
                    allow:
                      type: array
                      description: Their names.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                validations:
                  type: array
                  description: CEL rules about a patch policy, or about the routes, filter chains and drains that a change of any kind leads to.
                  maxItems: 32
                  items:
                    type: object
                    required:
                      - name
                      - expression
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                        description: The rule's name, for messages and exceptions.
                      expression:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: True for what is allowed.
                      message:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Shown to the author when it is false.
                      paths:
                        type: array
                        description: "For a rule about route: ask only of the routes that serve these paths, or any below them."
                        maxItems: 32
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                require:
                  description: What no change of any kind may take away.
                  type: object
                  properties:
                    settings:
                      type: array
                      description: Settings that every matching listener or cluster must have from its first moment.
                      maxItems: 64
                      items:
                        type: object
                        required:
                          - name
                          - scope
                          - value
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 63
                            description: The rule's name, for messages and exceptions.
                          scope:
                            type: string
                            description: What value is a fragment of.
                            enum:
                              - listener
                              - connectionManager
                              - cluster
                          names:
                            type: array
                            description: xDS names of listeners or clusters. * stands for any text. All by default.
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 512
                          value:
                            type: object
                            description: Envoy config that must be present.
                            x-kubernetes-preserve-unknown-fields: true
                    policies:
                      type: array
                      description: namespace/name of patch policies that must keep applying. * stands for any text.
                      maxItems: 256
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                    supply:
                      type: boolean
                      description: Have patchwarden store a policy with the settings that a change would leave out.
                drains:
                  description: Limits on draining, which the annotation patchwarden.dev/acknowledge-drain lifts for one change.
                  type: object
                  properties:
                    maxConnections:
                      type: integer
                      description: The most open connections that one change may drain.
                      minimum: 0
                    forbidOverlap:
                      type: boolean
                      description: No drain while an earlier generation is still draining.
                exceptions:
                  type: array
                  description: Each lifts rules of this guardrail for the policies and requesters that it names.
                  maxItems: 256
                  items:
                    type: object
                    required:
                      - reason
                    properties:
                      rules:
                        type: array
                        description: Rule names. All by default.
                        maxItems: 256
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                      policies:
                        type: array
                        description: namespace/name of patch policies. * stands for any text.
                        maxItems: 256
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                      users:
                        type: array
                        description: User names. * stands for any text.
                        maxItems: 256
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                      groups:
                        type: array
                        description: Group names. * stands for any text.
                        maxItems: 256
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Why, for the record.
                      expires:
                        type: string
                        format: date-time
                        description: Never by default.
                severities:
                  type: object
                  description: A new severity for each finding code named.
                  additionalProperties:
                    type: string
                    description: ignore drops the finding.
                    enum:
                      - error
                      - warning
                      - info
                      - ignore
                failurePolicy:
                  type: string
                  description: Whether what cannot be verified is a violation. Fail under restricted, and otherwise the server's setting by default.
                  enum:
                    - Fail
                    - Ignore
                rewrite:
                  type: array
                  description: Rewrites to make in the selected policies.
                  maxItems: 3
                  items:
                    type: string
                    enum:
                      - repair
                      - pin
                      - confine
            status:
              description: What the audit last found.
              type: object
              properties:
                observedGeneration:
                  type: integer
                  format: int64
                totalViolations:
                  type: integer
                violations:
                  description: The first 50. One without a policy is a setting that the gateway lacks.
                  type: array
                  items:
                    type: object
                    properties:
                      gateway:
                        type: string
                      policy:
                        type: string
                      code:
                        type: string
                      severity:
                        type: string
                      message:
                        type: string

---
# Source: patchwarden/crds/patchreports.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: patchreports.patchwarden.dev
spec:
  group: patchwarden.dev
  scope: Namespaced
  names:
    kind: PatchReport
    listKind: PatchReportList
    plural: patchreports
    singular: patchreport
    categories: [patchwarden]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Kind, type: string, jsonPath: .scope.kind }
        - { name: Object, type: string, jsonPath: .scope.name }
        - { name: State, type: string, jsonPath: .status.state }
        - { name: Fail, type: integer, jsonPath: .summary.fail }
        - { name: Warn, type: integer, jsonPath: .summary.warn }
        - { name: Unverified, type: integer, jsonPath: .summary.error }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: What patchwarden's audit finds of one object, in the shape of an OpenReports Report.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            source: { type: string }
            scope:
              description: The object.
              type: object
              additionalProperties: { type: string }
            summary:
              description: How many results there are of each outcome.
              type: object
              additionalProperties: { type: integer }
            results:
              description: The findings. Each has its code as `policy`, a `result` and a `message`.
              type: array
              items: { type: object, x-kubernetes-preserve-unknown-fields: true }
            status:
              type: object
              properties:
                observedGeneration: { description: The object's generation., type: integer, format: int64 }
                state: { description: How far a patch policy has got in the proxies., type: string }

---
# Source: patchwarden/crds/patchreviews.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: patchreviews.patchwarden.dev
spec:
  group: patchwarden.dev
  scope: Cluster
  names:
    kind: PatchReview
    listKind: PatchReviewList
    plural: patchreviews
    singular: patchreview
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: How `patchwarden check` and `diff` ask the cluster. It is created as a dry run, and never stored.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }

---
# Source: patchwarden/crds/patchtemplates.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: patchtemplates.patchwarden.dev
spec:
  group: patchwarden.dev
  scope: Cluster
  names:
    kind: PatchTemplate
    listKind: PatchTemplateList
    plural: patchtemplates
    singular: patchtemplate
    categories: [patchwarden]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Description, type: string, jsonPath: .spec.description }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Merges and patches with parameters, which an EnvoyPatchPolicy uses by annotation.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              x-kubernetes-validations:
                - rule: has(self.merges) || has(self.jsonPatches)
                  message: give merges or jsonPatches
              properties:
                description:
                  type: string
                  maxLength: 1024
                parameters:
                  description: A JSON Schema (draft 7) for the object of parameters. Undeclared ones are refused.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                merges:
                  description: Merges, in which directives such as $param stand for parameter values.
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                jsonPatches:
                  description: Entries of an EnvoyPatchPolicy's jsonPatches, with directives. They come before the merges.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true

---
# Source: patchwarden/templates/history.yaml
# The last known good states are Secrets. RBAC cannot grant a prefix of names, so they have a namespace to themselves.
apiVersion: v1
kind: Namespace
metadata:
  name: patchwarden-system-history
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
  annotations: { helm.sh/resource-policy: keep }
---
# Source: patchwarden/templates/envoy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: patchwarden-envoy
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  podSelector:
    matchLabels: {"app.kubernetes.io/name":"patchwarden-envoy"}
  policyTypes: [Ingress, Egress]
---
# Source: patchwarden/templates/network.yaml
# Envoy Gateway opens its ports on every address of the pod. This keeps the twin's closed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: patchwarden
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: patchwarden
  policyTypes: [Ingress]
  ingress:
    - ports:
        - { protocol: TCP, port: 8443 }

---
# Source: patchwarden/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: patchwarden
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: patchwarden

---
# Source: patchwarden/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: patchwarden
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
automountServiceAccountToken: false
---
# Source: patchwarden/templates/self-issued.yaml
# The replicas fill this in, and create it again if it is deleted.
apiVersion: v1
kind: Secret
metadata:
  name: patchwarden-certificates
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
type: Opaque
---
# Source: patchwarden/templates/history.yaml
# Tells the replicas, `history` and `rollback` where that is.
apiVersion: v1
kind: ConfigMap
metadata:
  name: patchwarden-history
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
  annotations: { helm.sh/resource-policy: keep }
data:
  namespace: "patchwarden-system-history"
---
# Source: patchwarden/templates/audit.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-audit
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [openreports.io]
    resources: [reports]
    verbs: [list, create, update, delete]
  - apiGroups: [patchwarden.dev]
    resources: [patchreports]
    verbs: [list, create, update, delete]
  - apiGroups: [patchwarden.dev]
    resources: [patchguardrails/status]
    verbs: [patch]
---
# Source: patchwarden/templates/audit.yaml
# Whoever may view a namespace may read its reports, which hold no secret and no other tenant's config.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-view
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [patchwarden.dev]
    resources: [patchreports]
    verbs: [get, list, watch]

---
# Source: patchwarden/templates/break-glass.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-break-glass
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  # No such resource is served. The webhooks' match conditions ask for this right.
  - apiGroups: [patchwarden.dev]
    resources: [reviews]
    verbs: [break-glass]

---
# Source: patchwarden/templates/own-webhooks.yaml
# The replicas write the token in each webhook's path, and the caBundle unless cert-manager does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-certificates
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [patchwarden]
    verbs: [get, update]
---
# Source: patchwarden/templates/policy-writes.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-policies
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [gateway.envoyproxy.io]
    resources: [envoypatchpolicies]
    verbs: [get, patch, create, update, delete]
---
# Source: patchwarden/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  # What Envoy Gateway translates, less the Secrets.
  - apiGroups: [""]
    resources: [namespaces, services, configmaps]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [clustertrustbundles]
    verbs: [list, watch]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceimports]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources:
      - gatewayclasses
      - gateways
      - listenersets
      - httproutes
      - grpcroutes
      - tlsroutes
      - tcproutes
      - udproutes
      - backendtlspolicies
      - referencegrants
    verbs: [list, watch]
  - apiGroups: [gateway.envoyproxy.io]
    resources:
      - envoypatchpolicies
      - clienttrafficpolicies
      - backendtrafficpolicies
      - securitypolicies
      - envoyextensionpolicies
      - envoyproxies
      - backends
      - httproutefilters
    verbs: [list, watch]
  - apiGroups: [patchwarden.dev]
    resources: [patchguardrails, patchtemplates]
    verbs: [list, watch]
---
# Source: patchwarden/templates/reviews.yaml
# `check` and `diff` ask by a dry run of a PatchReview. Anyone may, and is answered only about changes that they may make.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-ask
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [patchwarden.dev]
    resources: [patchreviews]
    verbs: [create]
---
# Source: patchwarden/templates/reviews.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwarden-answer
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# Source: patchwarden/templates/audit.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchwarden-audit
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden-audit }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/own-webhooks.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchwarden-certificates
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden-certificates }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/policy-writes.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchwarden-policies
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden-policies }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchwarden
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/reviews.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchwarden-ask
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden-ask }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated" }
---
# Source: patchwarden/templates/reviews.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchwarden-answer
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchwarden-answer }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/audit.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchwarden-audit
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [patchwarden-audit]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # To find the last known good states, and to move those of release 0.1.0 into Secrets.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, delete]
---
# Source: patchwarden/templates/envoy.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchwarden-envoy
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [pods/portforward]
    resourceNames: [patchwarden-envoy-0]
    verbs: [get, create]
  # The policy below narrows this to the version in its image's tag.
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [patchwarden-envoy-0]
    verbs: [get, patch]
---
# Source: patchwarden/templates/history.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchwarden-history
  namespace: "patchwarden-system-history"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, delete]
---
# Source: patchwarden/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchwarden-controller
  namespace: "envoy-gateway-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  # The controller's image names its version.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
---
# Source: patchwarden/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchwarden-proxies
  namespace: "envoy-gateway-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # This is admin access to Envoy. RBAC cannot narrow it to one port or to reading.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
---
# Source: patchwarden/templates/self-issued.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchwarden-certificates
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [patchwarden-certificates]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
# Source: patchwarden/templates/twin-follow.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchwarden-twin
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
rules:
  # The two policies below narrow these to giving the twin of the replica's own pod the controller's image.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch]
  # Only the twin's log says why Envoy Gateway would stop publishing.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Replicas take turns.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [patchwarden-twin]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
# Source: patchwarden/templates/audit.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchwarden-audit
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: patchwarden-audit }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/envoy.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchwarden-envoy
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: patchwarden-envoy }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/history.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchwarden-history
  namespace: "patchwarden-system-history"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: patchwarden-history }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }

---
# Source: patchwarden/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchwarden-controller
  namespace: "envoy-gateway-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: patchwarden-controller }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchwarden-proxies
  namespace: "envoy-gateway-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: patchwarden-proxies }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }

---
# Source: patchwarden/templates/self-issued.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchwarden-certificates
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: patchwarden-certificates }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/twin-follow.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchwarden-twin
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: patchwarden-twin }
subjects:
  - { kind: ServiceAccount, name: patchwarden, namespace: "patchwarden-system" }
---
# Source: patchwarden/templates/network.yaml
apiVersion: v1
kind: Service
metadata:
  name: patchwarden
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: patchwarden
  ports:
    - { name: https, port: 443, targetPort: https }
---
# Source: patchwarden/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: patchwarden
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/name: patchwarden
  template:
    metadata:
      labels:
        app.kubernetes.io/name: patchwarden
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: patchwarden
      # The twin translates tenants' objects, so only the webhook's container gets the token.
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: patchwarden
      containers:
        - name: webhook
          image: "patchwarden:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --port=8443
            - --namespace=patchwarden-system
            - --controller-namespace=envoy-gateway-system
            - --log-level=info
            - --shutdown-delay=5
            - --cert-secret=patchwarden-certificates
            - --cert-name=patchwarden.patchwarden-system.svc
            - --cert-overlap=600
            - --path-token
            - --twin-dir=/twin
            - --twin-pod=$(POD_NAME)
            - --envoy-pod=patchwarden-envoy-0
            - "--envoy-image=docker.io/envoyproxy/envoy:distroless-v1.39.0"
            - --audit-interval=30
            - --history-keep=10
            - "--any-order-requester=fieldManager:kustomize-controller"
            - "--any-order-requester=fieldManager:helm-controller"
            - "--any-order-requester=fieldManager:argocd-controller"
            - "--any-order-requester=system:serviceaccount:flux-system:kustomize-controller"
            - "--any-order-requester=system:serviceaccount:flux-system:helm-controller"
            - "--any-order-requester=system:serviceaccount:argocd:argocd-application-controller"
            - "--any-order-requester=system:serviceaccount:kube-system:argocd-manager"
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
          ports:
            - { name: https, containerPort: 8443 }
          startupProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /readyz }
            periodSeconds: 5
            timeoutSeconds: 5
          # The kubelet starts the next container only after this hook, and the twin exits without its files.
          lifecycle:
            postStart:
              exec:
                command: [sh, -c, "for i in $(seq 120); do [ -f /twin/envoy-gateway.yaml ] && break; sleep 0.5; done"]
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 384Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
            - { name: twin, mountPath: /twin }
        - name: twin
          image: "docker.io/envoyproxy/gateway:v1.9.0"
          imagePullPolicy: IfNotPresent
          args: [server, --config-path=/certs/envoy-gateway.yaml]
          env:
            - { name: KUBECONFIG, value: /certs/kubeconfig }
            - { name: ENVOY_GATEWAY_NAMESPACE, value: "envoy-gateway-system" }
            - { name: KUBERNETES_CLUSTER_DOMAIN, value: "cluster.local" }
            - { name: GOGC, value: "300" }
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: { resource: limits.memory, divisor: "1" }
          # Only the webhook can tell that the twin has stopped translating.
          livenessProbe:
            httpGet: { scheme: HTTPS, port: 8443, path: /twinz }
            initialDelaySeconds: 15
            periodSeconds: 5
            timeoutSeconds: 5
            terminationGracePeriodSeconds: 1
          # It outlasts the webhook's last review.
          lifecycle:
            preStop:
              sleep: { seconds: 15 }
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: twin, mountPath: /certs, readOnly: true }
            - { name: wasm, mountPath: /var/lib/eg/wasm }
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: { path: token }
              - configMap: { name: kube-root-ca.crt }
              - downwardAPI:
                  items:
                    - { path: namespace, fieldRef: { fieldPath: metadata.namespace } }
        - { name: twin, emptyDir: { medium: Memory, sizeLimit: 8Mi } }
        - { name: wasm, emptyDir: { sizeLimit: 64Mi } }
---
# Source: patchwarden/templates/envoy.yaml
# A StatefulSet gives the pod a fixed name, to which RBAC can confine the webhook's rights.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: patchwarden-envoy
  namespace: "patchwarden-system"
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  serviceName: patchwarden-envoy
  # A pod that never got ready would otherwise hold up the update that cures it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {"app.kubernetes.io/name":"patchwarden-envoy"}
  template:
    metadata:
      labels: {"app.kubernetes.io/name":"patchwarden-envoy"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Envoy's validation sends DNS queries, and not every cluster enforces the NetworkPolicy below.
      dnsPolicy: None
      dnsConfig: { nameservers: [127.0.0.1] }
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: install
          image: "patchwarden:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [node, /app/dist/cli/envoy-runner.js, install, /runner]
          resources: {"limits":{"memory":"1Gi"},"requests":{"cpu":"50m","memory":"128Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: runner, mountPath: /runner }
      containers:
        - name: envoy
          image: "docker.io/envoyproxy/envoy:distroless-v1.39.0"
          imagePullPolicy: IfNotPresent
          # It listens on loopback alone, so the one way in is a port-forward, which the API server authorises.
          command: [/runner/ld.so, --library-path, /runner/lib, /runner/node, /runner/runner.mjs, serve, /usr/local/bin/envoy]
          resources: {"limits":{"memory":"1Gi"},"requests":{"cpu":"50m","memory":"128Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: runner, mountPath: /runner, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: runner, emptyDir: { sizeLimit: 384Mi } }
        - { name: scratch, emptyDir: { medium: Memory, sizeLimit: 96Mi } }
---
# Source: patchwarden/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: patchwarden
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # AKS would otherwise edit the namespace selectors, which exempts some namespaces and makes upgrades conflict.
    admissions.enforcer/disabled: "true"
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
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service:
        name: patchwarden
        namespace: "patchwarden-system"
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: ["patchwarden-system"] }
    matchConditions:
      - name: not-break-glass
        expression: |-
          !(object != null
            && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
            && (oldObject == null
              || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
                != object.metadata.annotations['patchwarden.dev/break-glass'])
            && (!request.userInfo.username.startsWith('system:serviceaccount:')
              || request.userInfo.username in [])
            && !["fieldManager:kustomize-controller","fieldManager:helm-controller","fieldManager:argocd-controller","system:serviceaccount:flux-system:kustomize-controller","system:serviceaccount:flux-system:helm-controller","system:serviceaccount:argocd:argocd-application-controller","system:serviceaccount:kube-system:argocd-manager"].exists(
              name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([])
                || name == 'fieldManager:' + string(dyn(request).?options.?fieldManager.orValue('')))
            && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())
  # Anyone may call this one. If it failed closed, the error would show them the path's token.
  - name: reviews.patchwarden.dev
    failurePolicy: Ignore
    rules:
      - apiGroups: [patchwarden.dev]
        apiVersions: [v1alpha1]
        resources: [patchreviews]
        operations: [CREATE]
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service:
        name: patchwarden
        namespace: "patchwarden-system"
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: ["patchwarden-system"] }
    matchConditions:
      - name: not-break-glass
        expression: |-
          !(object != null
            && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
            && (oldObject == null
              || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
                != object.metadata.annotations['patchwarden.dev/break-glass'])
            && (!request.userInfo.username.startsWith('system:serviceaccount:')
              || request.userInfo.username in [])
            && !["fieldManager:kustomize-controller","fieldManager:helm-controller","fieldManager:argocd-controller","system:serviceaccount:flux-system:kustomize-controller","system:serviceaccount:flux-system:helm-controller","system:serviceaccount:argocd:argocd-application-controller","system:serviceaccount:kube-system:argocd-manager"].exists(
              name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([])
                || name == 'fieldManager:' + string(dyn(request).?options.?fieldManager.orValue('')))
            && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())

---
# Source: patchwarden/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: patchwarden
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # AKS would otherwise edit the namespace selectors, which exempts some namespaces and makes upgrades conflict.
    admissions.enforcer/disabled: "true"
webhooks:
  # The only one that fails closed.
  - name: policies.patchwarden.dev
    failurePolicy: Fail
    rules:
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: [v1alpha1]
        resources: [envoypatchpolicies]
        operations: [CREATE, UPDATE]
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service:
        name: patchwarden
        namespace: "patchwarden-system"
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: ["patchwarden-system"] }
    matchConditions:
      - name: not-break-glass
        expression: |-
          !(object != null
            && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
            && (oldObject == null
              || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
                != object.metadata.annotations['patchwarden.dev/break-glass'])
            && (!request.userInfo.username.startsWith('system:serviceaccount:')
              || request.userInfo.username in [])
            && !["fieldManager:kustomize-controller","fieldManager:helm-controller","fieldManager:argocd-controller","system:serviceaccount:flux-system:kustomize-controller","system:serviceaccount:flux-system:helm-controller","system:serviceaccount:argocd:argocd-application-controller","system:serviceaccount:kube-system:argocd-manager"].exists(
              name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([])
                || name == 'fieldManager:' + string(dyn(request).?options.?fieldManager.orValue('')))
            && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())
      - name: changes-a-policy
        expression: |-
          request.kind.kind == 'EnvoyPatchPolicy' && object != null && (oldObject == null || object.?spec != oldObject.?spec)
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
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service:
        name: patchwarden
        namespace: "patchwarden-system"
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: ["patchwarden-system"] }
    matchConditions:
      - name: not-break-glass
        expression: |-
          !(object != null
            && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
            && (oldObject == null
              || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
                != object.metadata.annotations['patchwarden.dev/break-glass'])
            && (!request.userInfo.username.startsWith('system:serviceaccount:')
              || request.userInfo.username in [])
            && !["fieldManager:kustomize-controller","fieldManager:helm-controller","fieldManager:argocd-controller","system:serviceaccount:flux-system:kustomize-controller","system:serviceaccount:flux-system:helm-controller","system:serviceaccount:argocd:argocd-application-controller","system:serviceaccount:kube-system:argocd-manager"].exists(
              name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([])
                || name == 'fieldManager:' + string(dyn(request).?options.?fieldManager.orValue('')))
            && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())
      - name: changes-no-policy
        expression: |-
          !(request.kind.kind == 'EnvoyPatchPolicy' && object != null && (oldObject == null || object.?spec != oldObject.?spec))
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
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service:
        name: patchwarden
        namespace: "patchwarden-system"
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: ["patchwarden-system"] }
    matchConditions:
      - name: not-break-glass
        expression: |-
          !(object != null
            && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
            && (oldObject == null
              || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
                != object.metadata.annotations['patchwarden.dev/break-glass'])
            && (!request.userInfo.username.startsWith('system:serviceaccount:')
              || request.userInfo.username in [])
            && !["fieldManager:kustomize-controller","fieldManager:helm-controller","fieldManager:argocd-controller","system:serviceaccount:flux-system:kustomize-controller","system:serviceaccount:flux-system:helm-controller","system:serviceaccount:argocd:argocd-application-controller","system:serviceaccount:kube-system:argocd-manager"].exists(
              name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([])
                || name == 'fieldManager:' + string(dyn(request).?options.?fieldManager.orValue('')))
            && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())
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
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service:
        name: patchwarden
        namespace: "patchwarden-system"
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","kube-public","patchwarden-system"] }
    matchConditions:
      - name: not-break-glass
        expression: |-
          !(object != null
            && object.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('') != ''
            && (oldObject == null
              || oldObject.metadata.?annotations[?'patchwarden.dev/break-glass'].orValue('')
                != object.metadata.annotations['patchwarden.dev/break-glass'])
            && (!request.userInfo.username.startsWith('system:serviceaccount:')
              || request.userInfo.username in [])
            && !["fieldManager:kustomize-controller","fieldManager:helm-controller","fieldManager:argocd-controller","system:serviceaccount:flux-system:kustomize-controller","system:serviceaccount:flux-system:helm-controller","system:serviceaccount:argocd:argocd-application-controller","system:serviceaccount:kube-system:argocd-manager"].exists(
              name, name == request.userInfo.username || name in request.userInfo.?groups.orValue([])
                || name == 'fieldManager:' + string(dyn(request).?options.?fieldManager.orValue('')))
            && authorizer.group('patchwarden.dev').resource('reviews').check('break-glass').allowed())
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
          object != null && (
            ['ca.crt', 'ca.crl', 'jwks', 'lua', 'proto-descriptor', 'response.body'].exists(key,
              key in object.?data.orValue({}) || key in object.?binaryData.orValue({}))
            || size(object.?data.orValue({})) > 0 && [object.data[object.data.map(key, key).min()]].exists(first,
              size(first) <= 300000 && (
                first.contains('-----BEGIN') || first.contains('"kty"') || first.contains('envoy_on_')
                || size(first) <= 16384 && size(object.data) == 1 && first.contains('%'))))
          || oldObject != null && (
            ['ca.crt', 'ca.crl', 'jwks', 'lua', 'proto-descriptor', 'response.body'].exists(key,
              key in oldObject.?data.orValue({}) || key in oldObject.?binaryData.orValue({}))
            || size(oldObject.?data.orValue({})) > 0 && [oldObject.data[oldObject.data.map(key, key).min()]].exists(first,
              size(first) <= 300000 && (
                first.contains('-----BEGIN') || first.contains('"kty"') || first.contains('envoy_on_')
                || size(first) <= 16384 && size(oldObject.data) == 1 && first.contains('%'))))
---
# Source: patchwarden/templates/envoy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: patchwarden-envoy-version-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: "patchwarden-system" }
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/ephemeralcontainers]
        resourceNames: [patchwarden-envoy-0]
        operations: [UPDATE]
  matchConditions:
    - name: by-patchwarden
      expression: request.userInfo.username == 'system:serviceaccount:patchwarden-system:patchwarden'
  validations:
    - message: patchwarden may change only the image of its Envoy
      expression: |-
        [dyn(object.metadata), dyn(oldObject.metadata)].all(side, side.all(key, key in ["managedFields","generation"] || key in dyn(object.metadata) && key in dyn(oldObject.metadata) && dyn(object.metadata)[key] == dyn(oldObject.metadata)[key]))
        && [dyn(object.spec), dyn(oldObject.spec)].all(side, side.all(key, key in ["containers"] || key in dyn(object.spec) && key in dyn(oldObject.spec) && dyn(object.spec)[key] == dyn(oldObject.spec)[key]))
    - message: patchwarden's Envoy may have only the chart's image, or another version from its repository
      expression: |-
        object.spec.containers.all(envoy, envoy.image == "docker.io/envoyproxy/envoy:distroless-v1.39.0"
          || envoy.image.matches("^docker\\.io/envoyproxy/envoy:distroless-v[0-9]+[.][0-9]+[.][0-9]+$"))
---
# Source: patchwarden/templates/own-webhooks.yaml
# Whoever may edit a webhook may point it at every Secret and Pod in the cluster. This narrows the right to those two.
# The name must stay: `kubectl apply` would leave an earlier policy of another name in force.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: patchwarden-ca-bundle-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
        resourceNames: [patchwarden]
        operations: [UPDATE]
  matchConditions:
    - name: by-patchwarden
      expression: request.userInfo.username == 'system:serviceaccount:patchwarden-system:patchwarden'
  validations:
    - message: patchwarden may change only the caBundle and the path of its webhooks
      expression: |-
        object.webhooks.map(hook, [
          dyn(hook.name), dyn(hook.?rules), dyn(hook.?failurePolicy), dyn(hook.clientConfig.?url),
          dyn(hook.clientConfig.?service.name), dyn(hook.clientConfig.?service.namespace),
          dyn(hook.clientConfig.?service.port),
          dyn(hook.?matchConditions), dyn(hook.?namespaceSelector), dyn(hook.?objectSelector),
          dyn(hook.?matchPolicy), dyn(hook.?reinvocationPolicy), dyn(hook.?sideEffects), dyn(hook.?timeoutSeconds),
          dyn(hook.admissionReviewVersions)])
        == oldObject.webhooks.map(hook, [
          dyn(hook.name), dyn(hook.?rules), dyn(hook.?failurePolicy), dyn(hook.clientConfig.?url),
          dyn(hook.clientConfig.?service.name), dyn(hook.clientConfig.?service.namespace),
          dyn(hook.clientConfig.?service.port),
          dyn(hook.?matchConditions), dyn(hook.?namespaceSelector), dyn(hook.?objectSelector),
          dyn(hook.?matchPolicy), dyn(hook.?reinvocationPolicy), dyn(hook.?sideEffects), dyn(hook.?timeoutSeconds),
          dyn(hook.admissionReviewVersions)])
---
# Source: patchwarden/templates/policy-writes.yaml
# The name must stay: `kubectl apply` would leave an earlier policy of another name in force.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: patchwarden-opted-in-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: ["*"]
        resources: [envoypatchpolicies]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: by-patchwarden
      expression: request.userInfo.username == 'system:serviceaccount:patchwarden-system:patchwarden'
  variables:
    - name: supplied
      expression: |-
        true && (object != null ? object : oldObject).metadata.?name.orValue('').startsWith('patchwarden-supplied-')
    - name: optedIn
      expression: |-
        true && oldObject.metadata.?annotations[?'patchwarden.dev/follow-listeners'].orValue('') == 'true'
    - name: onlyNames
      expression: |-
        ['patchwarden.dev/renamed', 'patchwarden.dev/suspended'].exists(key, key in object.metadata.?annotations.orValue({}))
        && [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].all(pair,
          pair[0].spec.?jsonPatches.orValue([]).all(one, pair[1].spec.?jsonPatches.orValue([]).exists(other,
            one.type == other.type && one.operation == other.operation
            && (one.name == other.name
              || true && (one.type.endsWith('.Listener') || one.type.endsWith('.RouteConfiguration'))
              || true && (one.name == 'suspended:' + other.name || other.name == 'suspended:' + one.name)))))
  validations:
    - message: patchwarden may create and delete only the policies that it supplies
      expression: variables.supplied || request.operation == 'UPDATE'
    - message: a supplied policy may only add to listeners and clusters
      expression: |-
        !variables.supplied || object == null || object.spec.?jsonPatches.orValue([]).all(one,
          one.operation.op == 'add' && one.operation.?path.orValue('') != ''
          && (one.type.endsWith('.Listener') || one.type.endsWith('.Cluster')))
    - message: >-
        patchwarden may update only a policy that has the annotation patchwarden.dev/follow-listeners,
        or else only the names in its operations
      expression: variables.supplied || request.operation != 'UPDATE' || variables.optedIn || variables.onlyNames
    - message: patchwarden may change only the operations of a policy, and not its target or priority
      expression: |-
        request.operation != 'UPDATE' || [dyn(object.spec), dyn(oldObject.spec)].all(side, side.all(key, key in ["jsonPatches"] || key in dyn(object.spec) && key in dyn(oldObject.spec) && dyn(object.spec)[key] == dyn(oldObject.spec)[key]))
    - message: patchwarden may change no label, owner or finalizer of a policy, and only its own annotations
      expression: |-
        request.operation != 'UPDATE' || variables.supplied
        || object.metadata.?labels == oldObject.metadata.?labels
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        && [dyn(object.metadata.?annotations.orValue({})), dyn(oldObject.metadata.?annotations.orValue({}))].all(side, side.all(key, key in ["patchwarden.dev/renamed","patchwarden.dev/suspended","patchwarden.dev/original"] || key in dyn(object.metadata.?annotations.orValue({})) && key in dyn(oldObject.metadata.?annotations.orValue({})) && dyn(object.metadata.?annotations.orValue({}))[key] == dyn(oldObject.metadata.?annotations.orValue({}))[key]))
---
# Source: patchwarden/templates/reviews.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: patchwarden-dry-run-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [patchwarden.dev], apiVersions: ["*"], resources: [patchreviews], operations: [CREATE] }
  validations:
    - message: a PatchReview can be created only as a dry run
      expression: request.?dryRun.orValue(false)
---
# Source: patchwarden/templates/self-issued.yaml
# The right to create cannot be limited to a name, and a Secret of the right type is filled with any account's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: patchwarden-own-secret-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: "patchwarden-system" }
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE] }
  matchConditions:
    - name: by-patchwarden
      expression: request.userInfo.username == 'system:serviceaccount:patchwarden-system:patchwarden'
  validations:
    - message: patchwarden may create only its own Secrets
      expression: |-
        object.type == 'Opaque' && object.metadata.name == 'patchwarden-certificates'
        || object.type == 'patchwarden.dev/history' && object.metadata.name.startsWith('patchwarden-history-')
---
# Source: patchwarden/templates/twin-follow.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: patchwarden-twin-image-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: "patchwarden-system" }
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [UPDATE] }
  matchConditions:
    - name: by-patchwarden
      expression: request.userInfo.username == 'system:serviceaccount:patchwarden-system:patchwarden'
    # That pod has a policy of its own.
    - name: not-the-envoy-pod
      expression: request.name != 'patchwarden-envoy-0'
  variables:
    - name: twin
      expression: dyn(oldObject.spec.containers.filter(container, container.name == 'twin')[0])
    - name: ephemeral
      expression: "has(oldObject.spec.ephemeralContainers) ? oldObject.spec.ephemeralContainers : []"
  validations:
    - message: patchwarden may change only the pod that it runs in
      expression: |-
        request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([]) == [object.metadata.name]
        && object.metadata.?labels[?'app.kubernetes.io/name'].orValue('') == 'patchwarden'
    - message: patchwarden may change only the image of its twin
      expression: |-
        [dyn(object.metadata), dyn(oldObject.metadata)].all(side, side.all(key, key in ["managedFields","generation"] || key in dyn(object.metadata) && key in dyn(oldObject.metadata) && dyn(object.metadata)[key] == dyn(oldObject.metadata)[key]))
        && [dyn(object.spec), dyn(oldObject.spec)].all(side, side.all(key, key in ["containers","ephemeralContainers"] || key in dyn(object.spec) && key in dyn(oldObject.spec) && dyn(object.spec)[key] == dyn(oldObject.spec)[key]))
        && object.spec.containers.filter(container, container.name != 'twin')
          == oldObject.spec.containers.filter(container, container.name != 'twin')
    - message: the twin may have only the chart's image, or one of the controller's that the pod has pulled
      expression: |-
        object.spec.containers.filter(container, container.name == 'twin').all(twin,
          twin.image == variables.twin.image || twin.image == "docker.io/envoyproxy/gateway:v1.9.0"
          || variables.ephemeral.exists(puller, puller.name.startsWith('pull-') && puller.image == twin.image))
    - message: patchwarden may add only a container that prints its version
      expression: |-
        object.spec.?ephemeralContainers.orValue([]).all(puller, puller in variables.ephemeral
          || puller.name.startsWith('pull-')
          && puller.args == ['version']
          && puller.securityContext == variables.twin.securityContext
          && puller.terminationMessagePath == variables.twin.terminationMessagePath
          && dyn(puller).all(key, key in [
            'name', 'image', 'imagePullPolicy', 'args', 'securityContext', 'resources',
            'terminationMessagePath', 'terminationMessagePolicy']))
---
# Source: patchwarden/templates/twin-follow.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: patchwarden-controller-image.patchwarden-system
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
  annotations: { helm.sh/resource-policy: keep }
spec:
  failurePolicy: Fail
  paramKind: { apiVersion: apps/v1, kind: Deployment }
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: "patchwarden-system" }
    objectSelector:
      matchLabels:
        app.kubernetes.io/name: patchwarden
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE] }
  matchConditions:
    - name: by-patchwarden
      expression: request.userInfo.username == 'system:serviceaccount:patchwarden-system:patchwarden'
  validations:
    - message: patchwarden may pull only the image of Envoy Gateway's controller
      expression: |-
        object.spec.?ephemeralContainers.orValue([]).all(puller,
          puller in oldObject.spec.?ephemeralContainers.orValue([])
          || params.spec.template.spec.containers.exists(container, container.image == puller.image
            && (container.name == 'envoy-gateway' || size(params.spec.template.spec.containers) == 1)))
---
# Source: patchwarden/templates/envoy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: patchwarden-envoy-version-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: patchwarden-envoy-version-only
  validationActions: [Deny]

---
# Source: patchwarden/templates/own-webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: patchwarden-ca-bundle-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: patchwarden-ca-bundle-only
  validationActions: [Deny]

---
# Source: patchwarden/templates/policy-writes.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: patchwarden-opted-in-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: patchwarden-opted-in-only
  validationActions: [Deny]

---
# Source: patchwarden/templates/reviews.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: patchwarden-dry-run-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: patchwarden-dry-run-only
  validationActions: [Deny]

---
# Source: patchwarden/templates/self-issued.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: patchwarden-own-secret-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: patchwarden-own-secret-only
  validationActions: [Deny]

---
# Source: patchwarden/templates/twin-follow.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: patchwarden-twin-image-only
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: patchwarden-twin-image-only
  validationActions: [Deny]
---
# Source: patchwarden/templates/twin-follow.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: patchwarden-controller-image.patchwarden-system
  labels:
    app.kubernetes.io/name: patchwarden
    app.kubernetes.io/version: "0.1.0"
  annotations: { helm.sh/resource-policy: keep }
spec:
  policyName: patchwarden-controller-image.patchwarden-system
  paramRef:
    namespace: "envoy-gateway-system"
    selector:
      matchLabels: { control-plane: envoy-gateway }
    parameterNotFoundAction: Deny
  validationActions: [Deny]
