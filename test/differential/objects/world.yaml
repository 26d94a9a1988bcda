# What generated changes are made to: one object of each kind, and things for them to refer to. world.ts adds the rest.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge, namespace: shop }
spec:
  gatewayClassName: eg
  allowedListeners: { namespaces: { from: Same } }
  listeners:
    - { name: http, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
    - { name: https, port: 443, protocol: HTTPS, hostname: "*.example.com", tls: { certificateRefs: [{ name: tls }] } }
    - { name: tls, port: 8445, protocol: TLS, hostname: pass.example.com, tls: { mode: Passthrough } }
    - { name: tcp, port: 5432, protocol: TCP }
    - { name: udp, port: 5353, protocol: UDP }
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: { name: more, namespace: shop }
spec:
  parentRef: { name: edge }
  listeners: [{ name: admin, port: 8088, protocol: HTTP }]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: { name: spare, namespace: shop }
spec: { routingType: Service }
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: Backend
metadata: { name: outside, namespace: shop }
spec: { endpoints: [{ ip: { address: 10.99.0.1, port: 9080 } }] }
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: HTTPRouteFilter
metadata: { name: filter, namespace: shop }
spec: { urlRewrite: { hostname: { type: Backend } } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: site, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: http }, { name: edge, sectionName: https }]
  rules:
    - matches: [{ path: { value: / } }]
      backendRefs: [{ name: web, port: 8080 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: api, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: https }, { kind: ListenerSet, name: more }]
  hostnames: [api.example.com]
  rules:
    - matches: [{ path: { value: /v1 } }]
      backendRefs: [{ name: secure, port: 8080 }]
    - matches: [{ path: { value: /outside } }]
      filters:
        - type: ExtensionRef
          extensionRef: { group: gateway.envoyproxy.io, kind: HTTPRouteFilter, name: filter }
      backendRefs: [{ group: gateway.envoyproxy.io, kind: Backend, name: outside }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: guest, namespace: team }
spec:
  parentRefs: [{ name: edge, namespace: shop, sectionName: http }]
  hostnames: [team.example.com]
  rules: [{ backendRefs: [{ name: web, namespace: shop, port: 8080 }] }]
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: { name: team, namespace: shop }
spec:
  from: [{ group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: team }]
  to: [{ group: "", kind: Service }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: rpc, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: https }]
  hostnames: [rpc.example.com]
  rules:
    - matches: [{ method: { service: shop.Cart } }]
      backendRefs: [{ name: web, port: 8080 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: pass, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: tls }]
  hostnames: [pass.example.com]
  rules: [{ backendRefs: [{ name: web, port: 8080 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: { name: db, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: tcp }]
  rules: [{ backendRefs: [{ name: web, port: 8080 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: { name: dns, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: udp }]
  rules: [{ backendRefs: [{ name: web, port: 8053 }] }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: { name: secure, namespace: shop }
spec:
  targetRefs: [{ group: "", kind: Service, name: secure }]
  validation:
    hostname: secure.example.com
    caCertificateRefs: [{ group: "", kind: ConfigMap, name: ca }]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: { name: quic, namespace: shop }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: edge, sectionName: https }]
  http3: {}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: { name: site, namespace: shop }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: HTTPRoute, name: site }]
  responseOverride:
    - match: { statusCodes: [{ type: Value, value: 503 }] }
      response: { body: { type: ValueRef, valueRef: { group: "", kind: ConfigMap, name: page } } }
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: { name: api, namespace: shop }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: HTTPRoute, name: api }]
  jwt:
    providers:
      - name: local
        localJWKS: { type: ValueRef, valueRef: { group: "", kind: ConfigMap, name: jwks } }
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyExtensionPolicy
metadata: { name: site, namespace: shop }
spec:
  targetRefs: [{ group: gateway.networking.k8s.io, kind: HTTPRoute, name: site }]
  lua: [{ type: ValueRef, valueRef: { group: "", kind: ConfigMap, name: lua } }]
