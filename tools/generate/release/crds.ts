import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { kindInfo } from "../../../src/kube/kinds.js";

const text = { type: "string" };
const int32 = { type: "integer", format: "int32" };
const time = { type: "string", format: "date-time" };
const listOf = (items) => ({ type: "array", items });
const textMap = { type: "object", additionalProperties: text };
const partly = (properties) => ({ type: "object", properties, "x-kubernetes-preserve-unknown-fields": true });

const metadata = partly({
  name: text,
  namespace: text,
  uid: text,
  labels: textMap,
  annotations: textMap,
  creationTimestamp: time,
  deletionTimestamp: time,
});

const port = {
  name: text,
  port: int32,
  protocol: { ...text, default: "TCP" },
  appProtocol: text,
};

/** These kinds have no CRD among Envoy Gateway's. Only the fields that we or the twin read are described. */
export const builtIn = {
  "/Namespace": partly({}),
  "/ConfigMap": partly({ data: textMap, binaryData: textMap }),
  "/Service": partly({
    spec: partly({
      type: text,
      clusterIP: text,
      clusterIPs: listOf(text),
      ipFamilies: listOf(text),
      ipFamilyPolicy: text,
      trafficDistribution: text,
      ports: listOf(partly({ ...port, targetPort: { "x-kubernetes-int-or-string": true } })),
    }),
  }),
  "discovery.k8s.io/EndpointSlice": partly({
    addressType: text,
    ports: listOf(partly({ ...port, name: { ...text, default: "" } })),
    endpoints: listOf(partly({ addresses: listOf(text) })),
  }),
  "certificates.k8s.io/ClusterTrustBundle": partly({ spec: partly({ signerName: text, trustBundle: text }) }),
  "multicluster.x-k8s.io/ServiceImport": partly({
    spec: partly({ type: text, ips: listOf(text), ports: listOf(partly(port)) }),
  }),
};

export function* crdSchemas(directory: string) {
  const files = readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".yaml"));
  for (const file of files.sort()) {
    for (const document of parseAllDocuments(readFileSync(join(directory, file), "utf8"))) {
      const { kind, spec } = document.toJS() ?? {};
      const known =
        kind === "CustomResourceDefinition" && kindInfo({ apiVersion: `${spec.group}/v1`, kind: spec.names.kind });
      if (!known) continue;
      const served = spec.versions.filter((version) => version.served).sort((a, b) => b.storage - a.storage);
      const { schema } = served.find(({ name }) => known.apiVersion === `${spec.group}/${name}`) ?? served[0];
      yield [`${spec.group}/${known.kind}`, schema.openAPIV3Schema, served.map(({ name }) => name)] as const;
    }
  }
}

/** Equal subschemas are stored once: the CRDs repeat the same backend settings dozens of times. */
function intern(schema, shapes: Map<string, number>): number {
  const intOrString = schema["x-kubernetes-int-or-string"];
  const shape = JSON.stringify({
    type: intOrString ? "int-or-string" : schema.type,
    format: schema.format,
    pattern: intOrString ? (schema.allOf?.[0] ?? schema).pattern : undefined,
    default: schema.default,
    open: schema["x-kubernetes-preserve-unknown-fields"],
    fields:
      schema.properties &&
      Object.fromEntries(Object.entries(schema.properties).map(([name, field]) => [name, intern(field, shapes)])),
    each:
      schema.items || schema.additionalProperties
        ? intern(schema.items ?? schema.additionalProperties, shapes)
        : undefined,
  });
  if (!shapes.has(shape)) shapes.set(shape, shapes.size);
  return shapes.get(shape)!;
}

/** The text of `crds-VERSION.json`, from a folder of CRDs. */
export function crdData(directory: string, release: string): string {
  const shapes = new Map<string, number>();
  const crds = [...crdSchemas(directory)];
  const kinds = [...crds, ...Object.entries(builtIn)].map(([kind, schema]) => {
    const properties = { ...schema.properties, apiVersion: text, kind: text, metadata, status: partly({}) };
    return [kind, intern({ ...schema, properties }, shapes)];
  });
  const served = crds.map(([kind, , versions]) => [kind, versions]);
  return (
    `{"version":1,"release":"${release}",\n"kinds":${JSON.stringify(Object.fromEntries(kinds))},\n` +
    `"served":${JSON.stringify(Object.fromEntries(served))},\n"shapes":[\n${[...shapes.keys()].join(",\n")}\n]}\n`
  );
}
