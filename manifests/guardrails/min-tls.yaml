# Every filter chain that terminates TLS refuses versions below 1.2.
apiVersion: patchwarden.dev/v1alpha1
kind: PatchGuardrail
metadata:
  name: min-tls
spec:
  validations:
    - name: min-tls
      expression: "!chain.terminatesTls || chain.minTlsVersion >= 1.2"
      message: TLS must be at least 1.2
