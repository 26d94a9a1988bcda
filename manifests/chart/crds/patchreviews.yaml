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
