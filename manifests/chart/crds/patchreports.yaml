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
