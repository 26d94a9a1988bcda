# One Gateway of the platform's, with its auth, and two tenants that attach routes to it.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: shared }
spec:
  controllerName: gateway.envoyproxy.io/gatewayclass-controller
  parametersRef: { group: gateway.envoyproxy.io, kind: EnvoyProxy, name: shared, namespace: envoy-gateway-system }
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: { name: shared, namespace: envoy-gateway-system }
spec: { mergeGateways: true }
---
apiVersion: v1
kind: Namespace
metadata: { name: platform }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge, namespace: platform }
spec:
  gatewayClassName: shared
  listeners:
    - { name: http, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
---
apiVersion: v1
kind: Service
metadata: { name: auth, namespace: platform }
spec: { ports: [{ port: 80 }] }
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: { name: auth, namespace: platform }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: edge }]
  extAuth: { http: { backendRefs: [{ name: auth, port: 80 }] } }
---
apiVersion: v1
kind: Namespace
metadata: { name: red, labels: { tenant: red } }
---
apiVersion: v1
kind: Service
metadata: { name: app, namespace: red }
spec: { ports: [{ port: 80 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: app, namespace: red }
spec:
  parentRefs: [{ name: edge, namespace: platform }]
  hostnames: [red.example.com]
  rules:
    - backendRefs: [{ name: app, port: 80 }]
---
apiVersion: v1
kind: Namespace
metadata: { name: blue, labels: { tenant: blue } }
---
apiVersion: v1
kind: Service
metadata: { name: app, namespace: blue }
spec: { ports: [{ port: 80 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: app, namespace: blue }
spec:
  parentRefs: [{ name: edge, namespace: platform }]
  hostnames: [blue.example.com]
  rules:
    - backendRefs: [{ name: app, port: 80 }]
