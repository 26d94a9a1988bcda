apiVersion: v1
kind: ServiceAccount
{{ include "patchwarden.metadata" (list . "patchwarden" .Release.Namespace) }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "patchwarden.metadata" (list . "patchwarden") }}
rules:
  # What Envoy Gateway translates, less the Secrets.
  - apiGroups: [""]
    resources: [namespaces, services, configmaps]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [clustertrustbundles]
    verbs: [list, watch]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceimports]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources:
      - gatewayclasses
      - gateways
      - listenersets
      - httproutes
      - grpcroutes
      - tlsroutes
      - tcproutes
      - udproutes
      - backendtlspolicies
      - referencegrants
    verbs: [list, watch]
  - apiGroups: [gateway.envoyproxy.io]
    resources:
      - envoypatchpolicies
      - clienttrafficpolicies
      - backendtrafficpolicies
      - securitypolicies
      - envoyextensionpolicies
      - envoyproxies
      - backends
      - httproutefilters
    verbs: [list, watch]
  - apiGroups: [patchwarden.dev]
    resources: [patchguardrails, patchtemplates]
    verbs: [list, watch]
---
{{ include "patchwarden.binding" (list . "patchwarden") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "patchwarden.metadata" (list . "patchwarden-controller" .Values.envoyGateway.namespace) }}
rules:
  # The controller's image names its version.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
---
{{ include "patchwarden.binding" (list . "patchwarden-controller" .Values.envoyGateway.namespace) }}
{{- if .Values.portForward.enabled }}
{{- range $namespace := prepend .Values.portForward.extraNamespaces .Values.envoyGateway.namespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "patchwarden.metadata" (list $ "patchwarden-proxies" $namespace) }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # This is admin access to Envoy. RBAC cannot narrow it to one port or to reading.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
---
{{ include "patchwarden.binding" (list $ "patchwarden-proxies" $namespace) }}
{{- end }}
{{- end }}
