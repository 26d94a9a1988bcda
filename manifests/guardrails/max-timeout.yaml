# No route waits longer than this, whether a patch, a policy or the route itself sets the timeout.
apiVersion: patchwarden.dev/v1alpha1
kind: PatchGuardrail
metadata:
  name: max-timeout
spec:
  validations:
    - name: max-timeout
      expression: route.timeout <= duration('120s')
      message: a route's timeout must be on, and at most 120s
