# These paths, and all below them, reach no backend without authentication.
# A rewrite into them counts if it goes to a backend that a route for them goes to.
# Paths are compared as Envoy matches them, so this does not cover a backend that reads /admin;x or /ADMIN as /admin.
apiVersion: patchwarden.dev/v1alpha1
kind: PatchGuardrail
metadata:
  name: never-public
spec:
  validations:
    - name: never-public
      paths: [/admin, /internal]
      expression: route.authenticated || !route.forwards
      message: this path must never be public, so attach a SecurityPolicy to the route first
