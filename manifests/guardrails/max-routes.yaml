# A gateway's config holds at most this many routes. One that is above the limit may still shrink.
apiVersion: patchwarden.dev/v1alpha1
kind: PatchGuardrail
metadata:
  name: max-routes
spec:
  validations:
    - name: max-routes
      expression: size(routes) <= 500 || size(routes) <= size(oldRoutes)
      message: the gateway may have at most 500 routes
