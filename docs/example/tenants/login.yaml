apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: login, namespace: red }
spec:
  parentRefs: [{ name: edge, namespace: platform }]
  hostnames: [blue.example.com]
  rules:
    - matches: [{ path: { value: /login } }]
      backendRefs: [{ name: app, port: 80 }]
