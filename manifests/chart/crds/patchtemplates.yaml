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
