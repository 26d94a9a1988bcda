{{- if .Values.envoy.enabled }}
{{- $selector := dict "app.kubernetes.io/name" "patchwarden-envoy" }}
{{- $pod := include "patchwarden.envoyPod" . -}}
# A StatefulSet gives the pod a fixed name, to which RBAC can confine the webhook's rights.
apiVersion: apps/v1
kind: StatefulSet
{{ include "patchwarden.metadata" (list . "patchwarden-envoy" .Release.Namespace) }}
spec:
  replicas: 1
  serviceName: patchwarden-envoy
  # A pod that never got ready would otherwise hold up the update that cures it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $selector .Values.podLabels | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Envoy's validation sends DNS queries, and not every cluster enforces the NetworkPolicy below.
      dnsPolicy: None
      dnsConfig: { nameservers: [127.0.0.1] }
      terminationGracePeriodSeconds: 5
      {{- include "patchwarden.podSecurity" . | nindent 6 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.affinity.nodeAffinity }}
      affinity: {{ dict "nodeAffinity" . | toJson }}
      {{- end }}
      initContainers:
        - name: install
          image: {{ include "patchwarden.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [node, /app/dist/cli/envoy-runner.js, install, /runner]
          resources: {{ toJson .Values.envoy.resources }}
          {{- include "patchwarden.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: runner, mountPath: /runner }
      containers:
        - name: envoy
          image: {{ include "patchwarden.envoyImage" . | quote }}
          imagePullPolicy: {{ .Values.envoy.image.pullPolicy }}
          # It listens on loopback alone, so the one way in is a port-forward, which the API server authorises.
          command: [/runner/ld.so, --library-path, /runner/lib, /runner/node, /runner/runner.mjs, serve, /usr/local/bin/envoy]
          resources: {{ toJson .Values.envoy.resources }}
          {{- include "patchwarden.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: runner, mountPath: /runner, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: runner, emptyDir: { sizeLimit: 384Mi } }
        - { name: scratch, emptyDir: { medium: Memory, sizeLimit: 96Mi } }
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "patchwarden.metadata" (list . "patchwarden-envoy" .Release.Namespace) }}
spec:
  podSelector:
    matchLabels: {{ toJson $selector }}
  policyTypes: [Ingress, Egress]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "patchwarden.metadata" (list . "patchwarden-envoy" .Release.Namespace) }}
rules:
  - apiGroups: [""]
    resources: [pods/portforward]
    resourceNames: [{{ $pod }}]
    verbs: [get, create]
  {{- if .Values.envoy.followProxies }}
  # The policy below narrows this to the version in its image's tag.
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [{{ $pod }}]
    verbs: [get, patch]
  {{- end }}
---
{{ include "patchwarden.binding" (list . "patchwarden-envoy" .Release.Namespace) }}
{{- if .Values.envoy.followProxies }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "patchwarden.metadata" (list . "patchwarden-envoy-version-only") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: {{ .Release.Namespace | quote }} }
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/ephemeralcontainers]
        resourceNames: [{{ $pod }}]
        operations: [UPDATE]
  {{- include "patchwarden.byOwnAccount" . | nindent 2 }}
  validations:
    - message: patchwarden may change only the image of its Envoy
      expression: |-
        {{- include "patchwarden.sameBut" (list "object.metadata" "oldObject.metadata" "managedFields" "generation") | nindent 8 }}
        && {{ include "patchwarden.sameBut" (list "object.spec" "oldObject.spec" "containers") }}
    - message: patchwarden's Envoy may have only the chart's image, or another version from its repository
      expression: |-
        object.spec.containers.all(envoy, envoy.image == {{ include "patchwarden.envoyImage" . | toJson }}
          || envoy.image.matches({{ printf "^%s:distroless-v[0-9]+[.][0-9]+[.][0-9]+$" (regexQuoteMeta .Values.envoy.image.repository) | toJson }}))
---
{{ include "patchwarden.policyBinding" (list . "patchwarden-envoy-version-only") }}
{{- end }}
{{- end }}
