import { referencesOf } from "../../envoy/references.js";
import { refusalsIn } from "../../envoy/refused.js";
import { mark } from "../../findings/redact.js";
import { standIn } from "../../lib/stand-in.js";
import { stringAt, toPointer, type JsonObject } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { listed, quoted } from "../../lib/text.js";
import type { Build } from "../../release/build.js";
import { staticNames } from "../../xds/bootstrap.js";
import { resourceName, resourceTypes, type ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { withFileSources } from "./layout.js";

export interface ExportContext {
  readonly schema: Schema;
  readonly build: Build;
  readonly directory: string;
  /** A live proxy's bootstrap. */
  readonly original: JsonObject | undefined;
  /** The bootstrap of the export. */
  readonly bootstrap: JsonObject;
  /** The listeners of the export that this one replaces. */
  readonly running: Snapshot;
}

/** What a dump and the twin have in place of a secret value. Serving one would make it a working password. */
const placeholders = [mark, standIn].flatMap((text) => [text, btoa(text).slice(0, -4)]);

export const holdsPlaceholder = (text: string): boolean =>
  placeholders.some((placeholder) => text.includes(placeholder));

/** The innermost filters, routes and the like, whose names tell which policy they come from. */
function holdersOfPlaceholders(resource: JsonObject): string[] {
  const names = new Set<string>();
  mapObjects(resource, (node, path) => {
    const name = path.length === 0 ? "its own settings" : stringAt(node, "name");
    if (name === undefined || !holdsPlaceholder(JSON.stringify(node))) return node;
    names.add(path.length === 0 ? name : quoted(name));
    return {};
  });
  return [...names];
}

const maxFaults = 20;

function envoyRejections(config: Snapshot, { schema, build, original, running }: ExportContext): string[] {
  return refusalsIn(config, { schema, build, bootstrap: original }, running).map(
    ({ code, type, name, path, cause, fix }) =>
      `[${code}] Envoy would refuse ${type} ${quoted(name)} at ${toPointer(path) || "/"}: ${cause}. Fix: ${fix}`,
  );
}

/** What works under Envoy Gateway and cannot work from files. */
function portabilityFaults(
  type: ResourceType,
  resource: JsonObject,
  config: Snapshot,
  context: ExportContext,
): string[] {
  const { schema, directory, original, bootstrap } = context;
  const dropped = staticNames(original, "Cluster").filter((name) => !staticNames(bootstrap, "Cluster").includes(name));
  const reasons = referencesOf(type, resource, schema).flatMap(({ to, name }) => {
    if (to === "Cluster" && dropped.includes(name)) return `needs Envoy Gateway's own cluster ${quoted(name)}`;
    const missing = (to === "RouteConfiguration" || to === "Secret") && !config.get(to, name);
    return missing ? `names ${to} ${quoted(name)}, which the config lacks` : [];
  });
  const text = JSON.stringify(withFileSources(resource, directory));
  if (text.includes('"ads":{')) reasons.push("subscribes to something that only a control plane can serve");
  if (holdsPlaceholder(text))
    reasons.push(
      `holds a secret value, such as an API key or a password, in ${listed(holdersOfPlaceholders(resource))}, and an ` +
        "export holds none. Fix: export without the policy that sets it, or patch it to be read from a file",
    );
  return [...new Set(reasons)].map((reason) => `${type} ${quoted(resourceName(type, resource))} ${reason}`);
}

/** Each reason why a plain Envoy would refuse the exported config, or run something else than was meant. */
export function faultsOf(config: Snapshot, context: ExportContext): string[] {
  const faults = [
    ...resourceTypes.flatMap((type) =>
      config.all(type).flatMap((resource) => portabilityFaults(type, resource, config, context)),
    ),
    ...envoyRejections(config, context),
  ];
  const more = faults.length - maxFaults;
  return more > 0 ? [...faults.slice(0, maxFaults), `and ${more} more`] : faults;
}
