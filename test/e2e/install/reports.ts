import { eventually, succeeded, type ApiServer } from "../stack/index.js";

const text = { type: "string" };
const record = (properties, required: string[] = []) => ({ type: "object", properties, required });
const all = (names: string[], type: object) => Object.fromEntries(names.map((name) => [name, type]));
const outcomes = ["pass", "fail", "warn", "error", "skip"];

const result = record(
  {
    ...all(["source", "policy", "rule", "category", "message"], text),
    result: { ...text, enum: outcomes },
    severity: { ...text, enum: ["critical", "high", "medium", "low", "info"] },
    timestamp: record(all(["seconds", "nanos"], { type: "integer" }), ["seconds", "nanos"]),
  },
  ["policy"],
);

const openAPIV3Schema = record({
  source: text,
  scope: record(all(["apiVersion", "kind", "namespace", "name", "uid"], text)),
  summary: record(all(outcomes, { type: "integer" })),
  results: { type: "array", items: result },
});

/** Installs a CRD with those fields of an OpenReports Report that the audit writes. The API server drops any other. */
export async function installReports(api: ApiServer) {
  await api.mustApply({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "reports.openreports.io" },
    spec: {
      group: "openreports.io",
      names: { kind: "Report", plural: "reports" },
      scope: "Namespaced",
      versions: [{ name: "v1alpha1", served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
  await eventually(async () => succeeded(await api.kubectl(["get", "reports"])));
}

export const reports = "/apis/openreports.io/v1alpha1/namespaces/shop/reports";
