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
      yield [`${spec.group}/${known.kind}`, schema.openAPIV3Schema, served] as const;
    }
  }
}

/** Gives each distinct value a position. */
class Table extends Map<string, number> {
  add(value: object): number {
    const text = JSON.stringify(value);
    if (!this.has(text)) this.set(text, this.size);
    return this.get(text)!;
  }
}

/** A keyword that is not listed would be dropped without a word, and `check` would pass what it forbids. */
const understood = new Set([
  ...["type", "format", "pattern", "default", "properties", "items", "additionalProperties", "required", "enum"],
  ...["minimum", "minLength", "minItems", "minProperties", "maximum", "maxLength", "maxItems", "maxProperties"],
  ...["allOf", "anyOf", "oneOf", "not", "description"],
  ...["int-or-string", "preserve-unknown-fields", "list-type", "list-map-keys", "map-type", "validations"].map(
    (name) => `x-kubernetes-${name}`,
  ),
]);

/** Equal subschemas are stored once: the CRDs repeat the same backend settings dozens of times. */
function intern(schema, shapes: Table, rules: Table): number {
  const strange = Object.keys(schema).find((keyword) => !understood.has(keyword));
  if (strange) throw new Error(`the CRDs use ${strange}, which src/release/validation does not know`);
  const inner = (part) => part && intern(part, shapes, rules);
  const intOrString = schema["x-kubernetes-int-or-string"];
  const sized = { string: "Length", array: "Items", object: "Properties" }[schema.type] ?? "imum";
  return shapes.add({
    type: intOrString ? "int-or-string" : schema.type,
    format: schema.format,
    pattern: schema.pattern ?? (intOrString ? schema.allOf?.[0].pattern : undefined),
    default: schema.default,
    open: schema["x-kubernetes-preserve-unknown-fields"],
    fields:
      schema.properties &&
      Object.fromEntries(Object.entries(schema.properties).map(([name, field]) => [name, inner(field)])),
    each: inner(schema.items ?? schema.additionalProperties),
    required: schema.required,
    enum: schema.enum,
    min: schema[`min${sized}`],
    max: schema[`max${sized}`],
    unique: { set: [], map: schema["x-kubernetes-list-map-keys"] }[schema["x-kubernetes-list-type"]],
    allOf: schema.allOf?.map(inner),
    anyOf: intOrString ? undefined : schema.anyOf?.map(inner),
    oneOf: schema.oneOf?.map(inner),
    not: inner(schema.not),
    rules: schema["x-kubernetes-validations"]?.map(({ rule, message }) => rules.add({ rule, message })),
  });
}

/** The text of `crds-VERSION.json`, from a folder of CRDs. */
export function crdData(directory: string, release: string): string {
  const [shapes, rules] = [new Table(), new Table()];
  const rootOf = (schema) => {
    const properties = { ...schema.properties, apiVersion: text, kind: text, metadata, status: partly({}) };
    return intern({ ...schema, properties }, shapes, rules);
  };
  const crds = [...crdSchemas(directory)];
  const kinds = Object.fromEntries(
    [...crds, ...Object.entries(builtIn)].map(([kind, schema]) => [kind, rootOf(schema)]),
  );
  const served = crds.map(([kind, , versions]) => [kind, versions.map(({ name }) => name)]);
  const versions = crds.flatMap(([kind, , all]) =>
    all
      .map(({ name, schema }) => [kind.replace("/", `/${name}/`), rootOf(schema.openAPIV3Schema)])
      .filter(([, shape]) => shape !== kinds[kind]),
  );
  const lines = (table: Table) => `[\n${[...table.keys()].join(",\n")}\n]`;
  return (
    `{"version":1,"release":"${release}",\n"kinds":${JSON.stringify(kinds)},\n` +
    `"served":${JSON.stringify(Object.fromEntries(served))},\n` +
    `"versions":${JSON.stringify(Object.fromEntries(versions))},\n"shapes":${lines(shapes)},\n"rules":${lines(rules)}}\n`
  );
}
