import type { JsonObject } from "../../lib/json.js";
import type { Schema } from "../../xds/schema.js";
import { backends, scopes } from "./parse.js";

const name = { type: ["string", "number"], minLength: 1 };

const selectors: Readonly<Record<string, JsonObject>> = {
  listener: { ...name, description: "A Gateway listener's name, or namespace/gateway/listener." },
  hostname: { ...name, description: "A virtual host's domain, exactly." },
  httpRoute: { ...name, description: "An HTTPRoute's name, or namespace/name." },
  rule: { ...name, description: "The index or name of one of its rules." },
  filter: { ...name, description: "An HTTP filter's name." },
  backend: { enum: backends, description: "The clusters of this sort of backend." },
  policy: { ...name, description: "One SecurityPolicy or EnvoyExtensionPolicy." },
  cluster: { ...name, description: "A cluster's xDS name." },
};

const closed = (properties: JsonObject, ...required: string[]): JsonObject => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

const replace = {
  type: "array",
  items: { type: "string" },
  description: "Fields to set whole, such as health_checks.",
};

const placing = {
  before: { ...name, description: "The filter that it goes before. The router by default." },
  after: { ...name, description: "The filter that it goes after." },
  first: { const: true, description: "It goes before all other filters." },
};

function formOf(scope: string, action: "merge" | "add", keys: readonly string[], fragment: JsonObject): JsonObject {
  const needed = keys.filter((key) => key === "filter");
  const select = {
    ...closed(Object.fromEntries(keys.map((key) => [key, selectors[key] ?? name])), ...needed),
    dependencies: { rule: ["httpRoute"], policy: ["backend"] },
  };
  const members: JsonObject =
    action === "merge"
      ? { merge: fragment, replace }
      : { add: { ...fragment, required: ["name"] }, ...(scope === "httpFilter" && placing) };
  return closed(
    { scope: { const: scope }, select, ...members },
    "scope",
    action,
    ...(needed.length > 0 ? ["select"] : []),
  );
}

/** For editors, of the text in `patchwarden.dev/merge`. Of a fragment it offers the outermost fields, and checks none. */
export function mergeDocumentSchema(schema: Schema): JsonObject {
  const forms = Object.entries(scopes).map(([scope, { type, merge, add }]) => {
    const properties = Object.fromEntries(schema.message(type).fields.map((field) => [field.name, {}]));
    const fragment = { type: "object", description: `Envoy's ${type}.`, properties };
    const merging = formOf(scope, "merge", merge, fragment);
    return {
      if: { properties: { scope: { const: scope } } },
      then: add ? { if: { required: ["add"] }, then: formOf(scope, "add", add, fragment), else: merging } : merging,
    };
  });
  const item = {
    type: "object",
    required: ["scope"],
    properties: { scope: { enum: Object.keys(scopes) } },
    allOf: forms,
  };
  return closed({ version: { const: 1 }, merges: { type: "array", minItems: 1, items: item } }, "version", "merges");
}
