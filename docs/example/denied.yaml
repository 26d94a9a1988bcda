# Envoy Gateway reports this policy as Programmed, and Envoy refuses the listener.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyPatchPolicy
metadata:
  name: cors
  namespace: shop
spec:
  type: JSONPatch
  targetRef:
    group: gateway.networking.k8s.io
    kind: Gateway
    name: edge
  jsonPatches:
    - type: type.googleapis.com/envoy.config.listener.v3.Listener
      name: shop/edge/http
      operation:
        op: add
        path: /default_filter_chain/filters/0/typed_config/http_filters/-
        value:
          name: envoy.filters.http.cors
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
