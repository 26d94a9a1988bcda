import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { knownKinds } from "../../../src/kube/kinds.js";
import type { Crds } from "../../../src/release/crds.js";
import { tool } from "../../e2e/stack/index.js";

function* objectsIn(node) {
  if (typeof node !== "object" || node === null) return;
  if (typeof node.kind === "string" && node.spec && node.metadata) yield node;
  else for (const inner of Object.values(node)) yield* objectsIn(inner);
}

/** The distinct objects of the release's CRDs among Envoy Gateway's examples and test inputs. Many are not valid. */
export function upstreamObjects(crds: Crds) {
  const files = ["examples", "internal/gatewayapi", "internal/cmd/egctl"].flatMap((folder) => {
    const path = join(tool("source"), folder);
    return readdirSync(path, { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".yaml") && !/\.out\.|\/out\//.test(file))
      .sort()
      .map((file) => join(path, file));
  });
  const found = new Map<string, object>();
  for (const file of files) {
    const documents = parseAllDocuments(readFileSync(file, "utf8"), { merge: true, logLevel: "silent" });
    for (const { kind, apiVersion, spec } of documents.flatMap((each) => (each.errors.length ? [] : [...objectsIn(each.toJS())]))) {
      const known = knownKinds.find((each) => each.kind === kind);
      const group = known?.apiVersion.split("/")[0];
      const versions = crds.served[`${group}/${kind}`]?.map((version) => `${group}/${version}`);
      if (!versions) continue;
      const metadata = { name: "probe", ...(known.namespaced && { namespace: "default" }) };
      const object = { apiVersion: versions.includes(apiVersion) ? apiVersion : versions[0], kind, metadata, spec };
      found.set(JSON.stringify(object), object);
    }
  }
  return [...found.values()];
}
