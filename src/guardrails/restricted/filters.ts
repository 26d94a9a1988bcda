import { unlimited } from "../../lib/budget.js";
import { child, objectAt, stringAt, valueAt, type JsonObject } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { elementsAt, hostIn } from "../../traffic/walk.js";
import { resolve } from "../../xds/address.js";
import { durationNanos } from "../../xds/duration.js";
import { parseFilterName } from "../../xds/names.js";
import type { Schema } from "../../xds/schema.js";
import { walk } from "../../xds/walk.js";
import type { Edit, PolicyRun } from "../rule.js";
import { nameOfField, type Difference } from "../difference.js";
import { isOthersName } from "./owners.js";
import { claim, notOpen, weakening, type Decision } from "./violations.js";
import { filterWrapper, usesOpenExtensions } from "./open-settings.js";
import { filterProtection, harmlessFamilies, hostProtections } from "./protections.js";

const perFilter = "typed_per_filter_config";

/** A tenant may put one of these where there is none. */
const addableFamilies = ["bandwidth_limit", "csrf", "local_ratelimit", "rbac"];

/** What Envoy Gateway gives a filter that does nothing until a route says so. */
const idleMembers = ["@type", "stat_prefix", "max_dynamic_descriptors"];

const activeFilters = memoisedWith((listener: JsonObject, schema: Schema): ReadonlySet<string> => {
  const names = new Set<string>();
  walk(listener, schema.resource("Listener"), { schema, budget: unlimited() }, ({ node, message }) => {
    if (message.name !== "HttpFilter") return;
    const members = Object.keys(objectAt(node, "typed_config") ?? {});
    if (members.some((member) => !idleMembers.includes(member))) names.add(stringAt(node, "name") ?? "");
  });
  return names;
});

/** The most specific config of a filter wins, so a new one would replace what is set further out. */
function isInForce(filter: string, { address }: Difference, { step }: Edit, policyRun: PolicyRun): boolean {
  const { input } = policyRun.run;
  const table = input.get("RouteConfiguration", step.patch.name);
  const around = [0, 2, 4].map((depth) => resolve(table, address.slice(0, depth)));
  return (
    around.some((element) => valueAt(element, perFilter, filter) !== undefined) ||
    input.all("Listener").some((listener) => activeFilters(listener, policyRun.schema).has(filter))
  );
}

function tightens({ trail, before, after }: Difference): boolean {
  const field = nameOfField(trail.at(-1));
  if (before === undefined || after === undefined) return false;
  if (field === "TokenBucket.fill_interval") return (durationNanos(after) ?? 0n) > (durationNanos(before) ?? 0n);
  return /^TokenBucket\.(max_tokens|tokens_per_fill)$/.test(field) && Number(after) < Number(before);
}

/** Passing more to one's own authorisation service, or switching it on. */
const informsAuth = ({ trail, before, extensions }: Difference): boolean =>
  extensions.join() === "envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute" &&
  before === undefined &&
  /^(CheckSettings\.context_extensions|ExtAuthzPerRoute\.check_settings)$/.test(nameOfField(trail.at(-1)));

/** A change under `typed_per_filter_config`. */
export function judgeFilter(difference: Difference, edit: Edit, policyRun: PolicyRun): Decision {
  const { address, trail, holders, extensions } = difference;
  const depth = trail.findIndex(({ name }) => name === perFilter);
  const filter = address[address.indexOf(perFilter) + 1];
  if (depth < 0 || typeof filter !== "string") return undefined;
  const { host } = elementsAt(address);
  const unpatched = host && hostIn(policyRun.run.input, edit.step.patch.name, host);
  const { before, after } = holders[depth] ?? {};
  const config = valueAt(after, perFilter, filter);
  // A new route takes the protections of its neighbours, whoever set them.
  if (!before && unpatched && hostProtections(unpatched).all.has(filterProtection(filter, config))) return "allowed";

  const { family, instance } = parseFilterName(filter);
  const isOthers = instance !== undefined && isOthersName(instance, policyRun);
  const existed = child(child(before, perFilter), filter) !== undefined;
  if (isOthers && !existed) return claim("it configures a filter of another namespace's policy");
  if (harmlessFamilies.includes(family)) return usesOpenExtensions(difference) ? "allowed" : notOpen(difference);
  if (family === "ext_authz" && instance !== undefined && !isOthers && informsAuth(difference)) return "allowed";
  const payload = extensions.find((type) => type !== filterWrapper);
  const isOfFamily = payload
    ? payload.startsWith(`envoy.extensions.filters.http.${family}.`)
    : nameOfField(trail.at(-1)) === "FilterConfig.is_optional";
  if (
    addableFamilies.includes(family) &&
    isOfFamily &&
    (tightens(difference) || !isInForce(filter, difference, edit, policyRun))
  )
    return "allowed";
  return weakening("it removes, disables or overrides the config of a filter that may guard the route");
}
