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
