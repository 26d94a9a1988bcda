# This policy works, and drains the listener.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyPatchPolicy
metadata:
  name: keep-escaped-slashes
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
        op: replace
        path: /default_filter_chain/filters/0/typed_config/path_with_escaped_slashes_action
        value: KEEP_UNCHANGED
