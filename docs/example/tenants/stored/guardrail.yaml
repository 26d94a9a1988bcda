apiVersion: patchwarden.dev/v1alpha1
kind: PatchGuardrail
metadata: { name: tenants }
spec:
  namespaceSelector: { matchExpressions: [{ key: tenant, operator: Exists }] }
  profile: restricted
