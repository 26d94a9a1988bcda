{{- $port := include "patchwarden.port" . }}
{{- $certManager := .Values.certificates.certManager.enabled }}
{{- $lastAnswer := add .Values.shutdownDelaySeconds .Values.webhook.timeoutSeconds -}}
apiVersion: apps/v1
kind: Deployment
{{ include "patchwarden.metadata" (list . "patchwarden" .Release.Namespace) }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "patchwarden.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "patchwarden.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: patchwarden
      # The twin translates tenants' objects, so only the webhook's container gets the token.
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $lastAnswer 15 }}
      {{- include "patchwarden.podSecurity" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "patchwarden.selector" . | nindent 14 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "affinity" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: webhook
          image: {{ include "patchwarden.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "patchwarden.arguments" . | nindent 12 }}
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
          ports:
            - { name: https, containerPort: {{ $port }} }
          startupProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /readyz }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if .Values.twin.enabled }}
          # The kubelet starts the next container only after this hook, and the twin exits without its files.
          lifecycle:
            postStart:
              exec:
                command: [sh, -c, "for i in $(seq 120); do [ -f /twin/envoy-gateway.yaml ] && break; sleep 0.5; done"]
          {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- include "patchwarden.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
            {{- if .Values.twin.enabled }}
            - { name: twin, mountPath: /twin }
            {{- end }}
            {{- if $certManager }}
            - { name: tls, mountPath: /tls, readOnly: true }
            {{- end }}
            {{- if .Values.clientCertificate.caConfigMap }}
            - { name: client-ca, mountPath: /client-ca, readOnly: true }
            {{- end }}
            {{- if .Values.descriptors.volume }}
            - { name: descriptors, mountPath: /descriptors, readOnly: true }
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- if .Values.twin.enabled }}
        - name: twin
          image: {{ include "patchwarden.twinImage" . | quote }}
          imagePullPolicy: {{ .Values.twin.image.pullPolicy }}
          args: [server, --config-path=/certs/envoy-gateway.yaml]
          env:
            - { name: KUBECONFIG, value: /certs/kubeconfig }
            - { name: ENVOY_GATEWAY_NAMESPACE, value: {{ .Values.envoyGateway.namespace | quote }} }
            - { name: KUBERNETES_CLUSTER_DOMAIN, value: {{ .Values.envoyGateway.clusterDomain | quote }} }
            - { name: GOGC, value: "300" }
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: { resource: limits.memory, divisor: "1" }
          # Only the webhook can tell that the twin has stopped translating.
          livenessProbe:
            httpGet: { scheme: HTTPS, port: {{ $port }}, path: /twinz }
            initialDelaySeconds: 15
            periodSeconds: 5
            timeoutSeconds: 5
            terminationGracePeriodSeconds: 1
          # It outlasts the webhook's last review.
          lifecycle:
            preStop:
              sleep: { seconds: {{ $lastAnswer }} }
          resources:
            {{- toYaml .Values.twin.resources | nindent 12 }}
          {{- include "patchwarden.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: twin, mountPath: /certs, readOnly: true }
            - { name: wasm, mountPath: /var/lib/eg/wasm }
        {{- end }}
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: { path: token }
              - configMap: { name: kube-root-ca.crt }
              - downwardAPI:
                  items:
                    - { path: namespace, fieldRef: { fieldPath: metadata.namespace } }
        {{- if .Values.twin.enabled }}
        - { name: twin, emptyDir: { medium: Memory, sizeLimit: 8Mi } }
        - { name: wasm, emptyDir: { sizeLimit: 64Mi } }
        {{- end }}
        {{- if $certManager }}
        - { name: tls, secret: { secretName: patchwarden-tls } }
        {{- end }}
        {{- with .Values.clientCertificate.caConfigMap }}
        - { name: client-ca, configMap: { name: {{ quote . }} } }
        {{- end }}
        {{- with .Values.descriptors.volume }}
        - {{ merge (dict "name" "descriptors") . | toJson }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "patchwarden.metadata" (list . "patchwarden" .Release.Namespace) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "patchwarden.selector" . | nindent 6 }}
{{- end }}
