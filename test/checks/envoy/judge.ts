import { catalogue } from "../../../src/checks/catalogue/index.js";
import { faultsAcross } from "../../../src/checks/envoy/across.js";
import { inspect } from "../../../src/checks/envoy/inspect.js";
import { loadSchema } from "../../../src/files/schema.js";
import { unlimited } from "../../../src/xds/budget.js";
import { normalise } from "../../../src/xds/normalise.js";
import { Snapshot } from "../../../src/xds/snapshot.js";
import { bootstrap, clusters, typeOf } from "./world.js";

export const schema = loadSchema();

export const normal = (resource) =>
  normalise(JSON.parse(JSON.stringify(resource)), schema.resource(typeOf(resource)), schema, { budget: unlimited() });

/** What patchwarden has against the last of these versions of a resource. */
export function faultsOf(versions, overrides = {}) {
  const [after, before] = versions.map(normal).reverse();
  const type = typeOf(after);
  const context = { schema, bootstrap, budget: unlimited(), ...overrides };
  const config = Snapshot.of(
    type === "Cluster" ? { Cluster: [...clusters, after] } : { Cluster: clusters, [type]: [after] },
  );
  return [
    ...inspect(after, schema.resource(type), context),
    ...faultsAcross([{ type, name: after.name, before, after }], config, context),
  ];
}

/** The codes of those faults, advice aside. */
export const codesOf = (versions, overrides = {}) => [
  ...new Set(faultsOf(versions, overrides).flatMap(({ code }) => (catalogue[code].severity === "info" ? [] : code))),
];
