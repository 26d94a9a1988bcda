import { listAt } from "../../lib/json.js";
import type { Touch } from "../../patch/draft.js";
import type { Applied } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { isRouter } from "../../traffic/walk.js";
import { pathOf } from "../../xds/address.js";
import type { Rewrite } from "../trial.js";

function landsAfterRouter({ effect, address }: Touch, { after }: Applied): boolean {
  const path = pathOf(address);
  const filters = listAt(after, ...path.slice(0, -1));
  const isLast = path.at(-2) === "http_filters" && path.at(-1) === filters.length - 1;
  return effect === "insert" && isLast && isRouter(filters.at(-2)) && !isRouter(filters.at(-1));
}

/** Anything but another insert may count on the order as written, perhaps to put it right. */
function dependsOnOrder(later: Patch, patch: Patch): boolean {
  const text = [later.jsonPath, later.path, later.from].join(" ");
  if (later.type !== patch.type || later.name !== patch.name || !/http_?filters/i.test(text)) return false;
  return later.op !== "add" || isRouter(later.value) || !/http_?filters\/-?\d*$/i.test(later.path ?? "");
}

/** The router must be the last HTTP filter. In Envoy Gateway's dialect, index -2 inserts before the last item. */
export function filterAfterRouter(patch: Patch, outcome: Applied, later: readonly Patch[]): Rewrite | undefined {
  const path = patch.path?.replace(/(?<=^|\/)(-|-1|\d+)$/, "-2");
  if (patch.op !== "add" || path === patch.path) return undefined;
  if (!outcome.touches.every((touch) => landsAfterRouter(touch, outcome))) return undefined;
  if (later.some((other) => dependsOnOrder(other, patch))) return undefined;
  return { patch: { ...patch, path }, reason: "the filter goes before the router (index -2), which must be last" };
}
