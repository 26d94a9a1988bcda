# No image is published. Build one from the Dockerfile and name it here.
image:
  repository: patchwarden
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

envoyGateway:
  # Where the controller and its proxies run.
  namespace: envoy-gateway-system
  clusterDomain: cluster.local

# Admit everything, and say in a warning what would have been denied. Also makes every webhook fail open.
warnOnly: false
# Deny what cannot be checked, rather than warn.
failClosed: false
# While a Gateway's proxies reject its config, admit only changes that fix it.
freezeRejected: false
# Who applies a commit in any order, so that a patch may arrive before its target: users, groups and field managers.
# A field manager also shows Flux or Argo CD under impersonation, and when they write from another cluster.
anyOrderRequesters:
  - fieldManager:kustomize-controller
  - fieldManager:helm-controller
  - fieldManager:argocd-controller
  - system:serviceaccount:flux-system:kustomize-controller
  - system:serviceaccount:flux-system:helm-controller
  - system:serviceaccount:argocd:argocd-application-controller
  - system:serviceaccount:kube-system:argocd-manager

webhook:
  timeoutSeconds: 10
  # Namespaces that are never reviewed, besides the release's own.
  excludedNamespaces: []

breakGlass:
  # RBAC subjects who may skip the webhooks with the annotation patchwarden.dev/break-glass.
  # A service account may do so only if it is named here, even one that is a cluster admin.
  subjects: []

portForward:
  # Lets patchwarden read the proxies' admin ports. The right is admin access to every pod in the controller's namespace.
  enabled: true
  # For Gateway namespace mode, where proxies run beside their Gateways: more namespaces to grant it in.
  extraNamespaces: []

twin:
  enabled: true
  image:
    repository: docker.io/envoyproxy/gateway
    # What a new pod starts with. The version of your controller spares it a restart.
    tag: v1.9.0
    pullPolicy: IfNotPresent
  # Lets each replica give its running twin the controller's image, when that is another version.
  followController: true
  # Lets the twin call the controller's extension server.
  callExtensionServers: false
  # It uses 120 MiB on a small cluster, and grows as your controller does.
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

# A pod with a real Envoy, which gives a second opinion on patches. Reviews go on without it.
envoy:
  enabled: true
  image:
    repository: docker.io/envoyproxy/envoy
    # What a new pod starts with.
    tag: distroless-v1.39.0
    pullPolicy: IfNotPresent
  # Lets the replicas change the running pod's tag to distroless-vX.Y.Z, when most proxies run another minor version.
  followProxies: true
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 1Gi }

# The schema of an Envoy Gateway release that this patchwarden does not ship, as for --descriptors.
descriptors:
  # Any volume source that holds it, such as { configMap: { name: schema } } or { image: { reference: ... } }.
  volume: {}
  # Its path in that volume. The name must hold the release's version.
  file: envoy-gateway-v1.11.0.binpb

audit:
  # Re-judges stored policies, writes reports and Events, and records the last known good states.
  enabled: true
  intervalSeconds: 30
  # States kept for each Gateway. 0 records none.
  historyKeep: 10
  # An existing namespace for those states, in which patchwarden may read and write every Secret.
  # When empty, the chart creates one: the release's namespace with "-history" added.
  historyNamespace: ""
  # Lets the audit expand opted-in merges again when their target changes.
  reexpandMerges: true

# What patchwarden may write before it admits a change. An admission policy confines each right to that use.
policyWrites:
  # Create, update and delete the policies that a guardrail's require.supply asks for.
  supply: true
  # Give stored policies the new name of a shared listener.
  followRenames: true
  # Suspend a restricted tenant's operation with which Envoy would refuse the platform's change.
  suspend: true

certificates:
  # How long each step of a rotation of the self-issued CA is left to spread.
  overlapSeconds: 600
  certManager:
    # Have cert-manager issue and inject the certificate. patchwarden then has no right to a Secret in its namespace.
    enabled: false
    # A CA of the release's own is made when empty.
    issuerRef: {}

clientCertificate:
  # A ConfigMap whose ca.crt signs the API server's client certificate. When set, reviews need such a certificate,
  # as well as the token that the replicas keep in the webhooks' paths.
  caConfigMap: ""
  # The common names to accept. Any, when empty.
  names: []

networkPolicy:
  enabled: true
  # Peers that may reach the port: the API server and Prometheus. Anyone, when empty.
  from: []
  # Egress rules, which must let the pods reach the API server. Unrestricted when empty.
  egress: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  labels: {}

logLevel: info
# How long a stopping replica goes on serving, while the Service stops sending to it.
shutdownDelaySeconds: 5
extraArgs: []

# The webhook uses 200 MiB on a small cluster, and under 400 MB at 10,000 routes.
resources:
  requests: { cpu: 100m, memory: 384Mi }
  limits: { memory: 1Gi }
# The pods' user and group. OpenShift assigns its own, so there they are left out, as they are with null.
runAsUser: 65532
priorityClassName: ""
podLabels: {}
podAnnotations: {}
affinity: {}
nodeSelector: {}
tolerations: []
# For the webhook's container.
extraVolumes: []
extraVolumeMounts: []
