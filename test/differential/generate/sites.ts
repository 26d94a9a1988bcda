import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { unlimited } from "../../../src/lib/budget.js";
import { toPointer, type JsonObject, type Path } from "../../../src/lib/json.js";
import { resourceTypes, type ResourceType } from "../../../src/xds/resource.js";
import { walk } from "../../../src/xds/walk.js";
import type { Inputs } from "./context.js";
import { usableFields } from "./extensions.js";
import { step, type Trail } from "./values.js";

/** A message in the unpatched config. */
export interface Site {
  readonly type: ResourceType;
  readonly resource: JsonObject;
  readonly path: Path;
  readonly node: JsonObject;
  readonly message: DescMessage;
  readonly trail: Trail;
}

/** A field, and every place where the config has a message with it. */
export interface Slot {
  readonly field: DescField;
  readonly sites: readonly Site[];
}

function sitesIn(type: ResourceType, resource: JsonObject, { schema }: Inputs) {
  const sites: Site[] = [];
  walk(resource, schema.resource(type), { schema, budget: unlimited() }, ({ node, message, path, field }) => {
    if (message.name !== "Any")
      sites.push({ type, resource, path: [...path], node, message, trail: field ? [step(field)] : [] });
  });
  // Go writes maps in any order, and a seed must give the same patches every time.
  return sites.sort((a, b) => (toPointer(a.path) < toPointer(b.path) ? -1 : 1));
}

export function slotsOf(inputs: Inputs): Slot[] {
  // The readiness listener is a small copy of the others, and would draw a third of the listener patches.
  const resources = (type: ResourceType) =>
    inputs.base[type].filter(({ name }) => !/^envoy-gateway-proxy-ready/.test(name));
  const sites = resourceTypes.flatMap((type) => resources(type).flatMap((resource) => sitesIn(type, resource, inputs)));
  return [...new Set(sites.map(({ message }) => message))].flatMap((message) => {
    const own = sites.filter((site) => site.message === message);
    return usableFields(message).map((field) => ({ field, sites: own }));
  });
}
