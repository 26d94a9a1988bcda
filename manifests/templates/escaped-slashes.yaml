apiVersion: patchwarden.dev/v1alpha1
kind: PatchTemplate
metadata:
  name: escaped-slashes
spec:
  description: Sets what Envoy does with %2F in a path. By default it reaches the backend unchanged.
  parameters:
    properties:
      listener: { type: string, description: One Gateway listener. All of them by default. }
      action:
        type: string
        enum: [KEEP_UNCHANGED, REJECT_REQUEST, UNESCAPE_AND_FORWARD, UNESCAPE_AND_REDIRECT]
        default: KEEP_UNCHANGED
  merges:
    - scope: connectionManager
      select:
        listener: { $param: listener }
      merge:
        path_with_escaped_slashes_action: { $param: action }
