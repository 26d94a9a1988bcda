- id: patchwarden
  name: patchwarden
  description: Reviews what a commit changes for Envoy Gateway. It needs envoy-gateway on the PATH.
  language: node
  entry: patchwarden check --from HEAD
  pass_filenames: false
  # pre-commit leaves deleted files out when it chooses hooks, and a delete can break a gateway.
  always_run: true
  stages: [pre-commit]
