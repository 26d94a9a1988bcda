# Requests that had to authenticate go on having to, whichever object changes or is deleted.
apiVersion: patchwarden.dev/v1alpha1
kind: PatchGuardrail
metadata:
  name: auth-stays-on
spec:
  validations:
    - name: auth-stays-on
      expression: oldRoute == null || !oldRoute.authenticated || route.authenticated || !route.forwards
      message: requests that must authenticate would no longer have to
