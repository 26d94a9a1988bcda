{{- $supplies := .Values.policyWrites.supply }}
{{- $follows := .Values.policyWrites.followRenames }}
{{- $suspends := .Values.policyWrites.suspend }}
{{- $expands := and .Values.audit.enabled .Values.audit.reexpandMerges }}
{{- if or $supplies $follows $suspends $expands }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "patchwarden.metadata" (list . "patchwarden-policies") }}
rules:
  - apiGroups: [gateway.envoyproxy.io]
    resources: [envoypatchpolicies]
    verbs: [get{{ if or $follows $suspends $expands }}, patch{{ end }}{{ if $supplies }}, create, update, delete{{ end }}]
---
{{ include "patchwarden.binding" (list . "patchwarden-policies") }}
---
# The name must stay: `kubectl apply` would leave an earlier policy of another name in force.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "patchwarden.metadata" (list . "patchwarden-opted-in-only") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [gateway.envoyproxy.io]
        apiVersions: ["*"]
        resources: [envoypatchpolicies]
        operations: [CREATE, UPDATE, DELETE]
  {{- include "patchwarden.byOwnAccount" . | nindent 2 }}
  variables:
    - name: supplied
      expression: |-
        {{ $supplies }} && (object != null ? object : oldObject).metadata.?name.orValue('').startsWith('patchwarden-supplied-')
    - name: optedIn
      expression: |-
        {{ $expands }} && oldObject.metadata.?annotations[?'patchwarden.dev/follow-listeners'].orValue('') == 'true'
    - name: onlyNames
      expression: |-
        ['patchwarden.dev/renamed', 'patchwarden.dev/suspended'].exists(key, key in object.metadata.?annotations.orValue({}))
        && [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].all(pair,
          pair[0].spec.?jsonPatches.orValue([]).all(one, pair[1].spec.?jsonPatches.orValue([]).exists(other,
            one.type == other.type && one.operation == other.operation
            && (one.name == other.name
              || {{ $follows }} && (one.type.endsWith('.Listener') || one.type.endsWith('.RouteConfiguration'))
              || {{ $suspends }} && (one.name == 'suspended:' + other.name || other.name == 'suspended:' + one.name)))))
  validations:
    - message: patchwarden may create and delete only the policies that it supplies
      expression: variables.supplied || request.operation == 'UPDATE'
    - message: a supplied policy may only add to listeners and clusters
      expression: |-
        !variables.supplied || object == null || object.spec.?jsonPatches.orValue([]).all(one,
          one.operation.op == 'add' && one.operation.?path.orValue('') != ''
          && (one.type.endsWith('.Listener') || one.type.endsWith('.Cluster')))
    - message: >-
        patchwarden may update only a policy that has the annotation patchwarden.dev/follow-listeners,
        or else only the names in its operations
      expression: variables.supplied || request.operation != 'UPDATE' || variables.optedIn || variables.onlyNames
    - message: patchwarden may change only the operations of a policy, and not its target or priority
      expression: |-
        request.operation != 'UPDATE' || {{ include "patchwarden.sameBut" (list "object.spec" "oldObject.spec" "jsonPatches") }}
    - message: patchwarden may change no label, owner or finalizer of a policy, and only its own annotations
      expression: |-
        request.operation != 'UPDATE' || variables.supplied
        || object.metadata.?labels == oldObject.metadata.?labels
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        && {{ include "patchwarden.sameBut" (list "object.metadata.?annotations.orValue({})" "oldObject.metadata.?annotations.orValue({})" "patchwarden.dev/renamed" "patchwarden.dev/suspended" "patchwarden.dev/original") }}
---
{{ include "patchwarden.policyBinding" (list . "patchwarden-opted-in-only") }}
{{- end }}
