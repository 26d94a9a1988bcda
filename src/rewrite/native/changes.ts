import { unlimited } from "../../lib/budget.js";
import { equal, valueAt, type JsonObject, type Path } from "../../lib/json.js";
import type { Applied } from "../../patch/operation.js";
import { hasField } from "../../release/crds.js";
import type { Release } from "../../release/release.js";
import { isReadinessListener } from "../../xds/names.js";
import { payloadType } from "../../xds/payload.js";
import { walk } from "../../xds/walk.js";
import type { Cluster } from "../trial.js";
import { homeOf, nativeFilters, type Home } from "./homes.js";
import type { Setting } from "./setting.js";

/** A setting with a native field, which an operation changed. */
export interface SettingChange {
  readonly setting: Setting;
  readonly home: Home;
  /** The element afterwards, and its place in the resource. */
  readonly element: JsonObject;
  readonly path: Path;
}

export interface NativeChanges {
  readonly settings: readonly SettingChange[];
  /** The native fields for the filters that it added. */
  readonly filters: readonly string[];
}

const filterLists = new Set(["http_filters", "listener_filters", "filters"]);

/** A native field is advised or written only where the release's CRD has it. */
export const isInRelease = ({ kind, native }: Setting, home: Pick<Home, "kind" | "path">, { crds }: Release): boolean =>
  hasField(crds, kind ?? home.kind, ["spec", ...(kind ? [] : home.path), ...native.split(".")]);

/** Needs no budget: it visits only the nodes that the operation changed, which its replay has paid for. */
export function nativeChanges(
  { type, name, before, after }: Applied,
  { release, schema, objects }: Cluster,
): NativeChanges {
  const settings: SettingChange[] = [];
  const filters: string[] = [];
  if (!before || isReadinessListener(name)) return { settings, filters };
  walk(after, schema.resource(type), { schema, budget: unlimited(), previous: before }, (visit) => {
    const { node, previous, message, field } = visit;
    if (!previous) {
      const config = filterLists.has(field?.name ?? "") ? payloadType(node.typed_config).split(".").at(-1) : undefined;
      const native = nativeFilters.get(config ?? "");
      const [kind = "", dotted = ""] = native?.split(" ") ?? [];
      if (native && hasField(release.crds, kind, dotted.split("."))) filters.push(native);
      return false;
    }
    const home = homeOf(message.typeName, previous, objects);
    // A route that gets another action loses the settings of its old one, which no native field does.
    if (!home || (previous.route && !node.route)) return true;
    const changed = home.settings.filter(
      (setting) =>
        !equal(valueAt(node, ...setting.xds), valueAt(previous, ...setting.xds)) && isInRelease(setting, home, release),
    );
    settings.push(...changed.map((setting) => ({ setting, home, element: node, path: [...visit.path] })));
    return true;
  });
  return { settings, filters };
}

/** Such as `ClientTrafficPolicy spec.path.escapedSlashesAction`. It names no object, which may be another tenant's. */
export function nativeField({ setting, home }: SettingChange): string {
  const path = setting.kind ? [] : home.path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`));
  return `${setting.kind ?? home.kind} spec${path.join("")}.${setting.native}`;
}
