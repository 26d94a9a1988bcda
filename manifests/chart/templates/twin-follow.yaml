{{- if include "patchwarden.twinFollows" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "patchwarden.metadata" (list . "patchwarden-twin" .Release.Namespace) }}
rules:
  # The two policies below narrow these to giving the twin of the replica's own pod the controller's image.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch]
  # Only the twin's log says why Envoy Gateway would stop publishing.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Replicas take turns.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [patchwarden-twin]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
{{ include "patchwarden.binding" (list . "patchwarden-twin" .Release.Namespace) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "patchwarden.metadata" (list . "patchwarden-twin-image-only") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: {{ .Release.Namespace | quote }} }
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [UPDATE] }
  {{- include "patchwarden.byOwnAccount" . | nindent 2 }}
    {{- if and .Values.envoy.enabled .Values.envoy.followProxies }}
    # That pod has a policy of its own.
    - name: not-the-envoy-pod
      expression: request.name != '{{ include "patchwarden.envoyPod" . }}'
    {{- end }}
  variables:
    - name: twin
      expression: dyn(oldObject.spec.containers.filter(container, container.name == 'twin')[0])
    - name: ephemeral
      expression: "has(oldObject.spec.ephemeralContainers) ? oldObject.spec.ephemeralContainers : []"
  validations:
    - message: patchwarden may change only the pod that it runs in
      expression: |-
        request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([]) == [object.metadata.name]
        && object.metadata.?labels[?'app.kubernetes.io/name'].orValue('') == 'patchwarden'
    - message: patchwarden may change only the image of its twin
      expression: |-
        {{- include "patchwarden.sameBut" (list "object.metadata" "oldObject.metadata" "managedFields" "generation") | nindent 8 }}
        && {{ include "patchwarden.sameBut" (list "object.spec" "oldObject.spec" "containers" "ephemeralContainers") }}
        && object.spec.containers.filter(container, container.name != 'twin')
          == oldObject.spec.containers.filter(container, container.name != 'twin')
    - message: the twin may have only the chart's image, or one of the controller's that the pod has pulled
      expression: |-
        object.spec.containers.filter(container, container.name == 'twin').all(twin,
          twin.image == variables.twin.image || twin.image == {{ include "patchwarden.twinImage" . | toJson }}
          || variables.ephemeral.exists(puller, puller.name.startsWith('pull-') && puller.image == twin.image))
    - message: patchwarden may add only a container that prints its version
      expression: |-
        object.spec.?ephemeralContainers.orValue([]).all(puller, puller in variables.ephemeral
          || puller.name.startsWith('pull-')
          && puller.args == ['version']
          && puller.securityContext == variables.twin.securityContext
          && puller.terminationMessagePath == variables.twin.terminationMessagePath
          && dyn(puller).all(key, key in [
            'name', 'image', 'imagePullPolicy', 'args', 'securityContext', 'resources',
            'terminationMessagePath', 'terminationMessagePolicy']))
---
{{ include "patchwarden.policyBinding" (list . "patchwarden-twin-image-only") }}
---
{{- /*
An API server stops watching a built-in paramKind for good once no binding names it (kubernetes/kubernetes#130887), and
a reinstall would then be judged on the Deployment as it was. So these two outlast an uninstall.
*/}}
{{- $name := printf "patchwarden-controller-image.%s" .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "patchwarden.metadata" (list . $name) }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  failurePolicy: Fail
  paramKind: { apiVersion: apps/v1, kind: Deployment }
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: {{ .Release.Namespace | quote }} }
    objectSelector:
      matchLabels:
        {{- include "patchwarden.selector" . | nindent 8 }}
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE] }
  {{- include "patchwarden.byOwnAccount" . | nindent 2 }}
  validations:
    - message: patchwarden may pull only the image of Envoy Gateway's controller
      expression: |-
        object.spec.?ephemeralContainers.orValue([]).all(puller,
          puller in oldObject.spec.?ephemeralContainers.orValue([])
          || params.spec.template.spec.containers.exists(container, container.image == puller.image
            && (container.name == 'envoy-gateway' || size(params.spec.template.spec.containers) == 1)))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "patchwarden.metadata" (list . $name) }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  policyName: {{ $name }}
  paramRef:
    namespace: {{ .Values.envoyGateway.namespace | quote }}
    selector:
      matchLabels: { control-plane: envoy-gateway }
    parameterNotFoundAction: Deny
  validationActions: [Deny]
{{- end }}
