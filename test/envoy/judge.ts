import { loadRelease } from "../../src/adapters/files/releases.js";
import { faultsAcross } from "../../src/envoy/across.js";
import { inspect } from "../../src/envoy/inspect.js";
import { unlimited } from "../../src/lib/budget.js";
import { buildOf } from "../../src/release/choose-build.js";
import { catalogue } from "../../src/review/catalogue.js";
import { normalise } from "../../src/xds/normalise.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { bootstrap, clusters, typeOf } from "./world.js";

export const schema = loadRelease().schema;

export const normal = (resource, by = schema) =>
  normalise(JSON.parse(JSON.stringify(resource)), by.resource(typeOf(resource)), by, { budget: unlimited() });

/** What patchwarden has against the last of these versions of a resource. */
export function faultsOf(versions, overrides = {}) {
  const given = { schema, bootstrap, budget: unlimited(), ...overrides };
  const context = { build: buildOf(loadRelease(), given), ...given };
  const [after, before] = versions.map((resource) => normal(resource, context.schema)).reverse();
  const type = typeOf(after);
  const config = Snapshot.of(
    type === "Cluster" ? { Cluster: [...clusters, after] } : { Cluster: clusters, [type]: [after] },
  );
  return [
    ...inspect(after, context.schema.resource(type), context),
    ...faultsAcross([{ type, name: after.name, before, after }], config, context),
  ];
}

/** The codes of those faults, advice aside. */
export const codesOf = (versions, overrides = {}) => [
  ...new Set(faultsOf(versions, overrides).flatMap(({ code }) => (catalogue[code].severity === "info" ? [] : code))),
];
