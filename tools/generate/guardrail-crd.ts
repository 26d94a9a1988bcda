import { stringify } from "yaml";
import { specSchema } from "../../src/guardrails/spec.js";

/* To update the CRD: npx tsx tools/generate/guardrail-crd.ts > manifests/chart/crds/patchguardrails.yaml */

const column = (name, jsonPath, type = "string") => ({ name, type, jsonPath });

const text = { type: "string" };

const statusSchema = {
  description: "What the audit last found.",
  type: "object",
  properties: {
    observedGeneration: { type: "integer", format: "int64" },
    totalViolations: { type: "integer" },
    violations: {
      description: "The first 50. One without a policy is a setting that the gateway lacks.",
      type: "array",
      items: { type: "object", properties: { gateway: text, policy: text, code: text, severity: text, message: text } },
    },
  },
};

export const crd = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "patchguardrails.patchwarden.dev" },
  spec: {
    group: "patchwarden.dev",
    scope: "Cluster",
    names: {
      kind: "PatchGuardrail",
      listKind: "PatchGuardrailList",
      plural: "patchguardrails",
      singular: "patchguardrail",
      categories: ["patchwarden"],
    },
    versions: [
      {
        name: "v1alpha1",
        served: true,
        storage: true,
        subresources: { status: {} },
        additionalPrinterColumns: [
          column("Profile", ".spec.profile"),
          column("Action", ".spec.action"),
          column("Violations", ".status.totalViolations", "integer"),
          column("Age", ".metadata.creationTimestamp", "date"),
        ],
        schema: {
          openAPIV3Schema: {
            description: "Limits what patch policies may do, and what any change may take from a gateway.",
            type: "object",
            required: ["spec"],
            properties: {
              apiVersion: { type: "string" },
              kind: { type: "string" },
              metadata: { type: "object" },
              spec: specSchema,
              status: statusSchema,
            },
          },
        },
      },
    ],
  },
};

if (process.argv[1] === import.meta.filename)
  process.stdout.write(stringify(crd, { aliasDuplicateObjects: false, lineWidth: 0 }));
