apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyPatchPolicy
metadata: { name: timeout, namespace: red }
spec:
  type: JSONPatch
  targetRef: { group: gateway.networking.k8s.io, kind: GatewayClass, name: shared }
  jsonPatches:
    - type: type.googleapis.com/envoy.config.route.v3.RouteConfiguration
      name: platform/edge/http
      operation:
        op: add
        jsonPath: $.virtual_hosts[*].routes[?(@.name =~ '^httproute/red/')]
        path: /route/flush_timeout
        value: 30s
