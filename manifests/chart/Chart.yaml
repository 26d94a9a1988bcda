apiVersion: v2
name: patchwarden
description: Admission webhook that simulates Envoy Gateway patch policies before they are stored
type: application
version: 0.1.0
appVersion: 0.1.0
# matchConditions, ValidatingAdmissionPolicy and the sleep lifecycle action.
kubeVersion: ">=1.30.0-0"
