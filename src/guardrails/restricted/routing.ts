import { child, stringsAt, valueAt, type Json } from "../../lib/json.js";
import { clustersOf, elementsAt, hostIn, routesOf } from "../../traffic/walk.js";
import { parseFilterName } from "../../xds/names.js";
import { nameOfField, type Difference } from "../difference.js";
import type { Edit, PolicyRun } from "../rule.js";
import { namesCluster } from "../rules/upstreams.js";
import { imitatesOthersName, isOthersDomain, isOthersName, ownsCluster, ownsRouteList } from "./owners.js";
import { addition, claim, notOpen, type Decision } from "./violations.js";

/* What a tenant may not name in its own routes, because it is another's or may come to be. */

/** The holders of a difference in a route are the table, the host and the route. */
const [hostDepth, routeDepth] = [1, 2];

/** A wider match would get ahead of a route that another namespace adds later. */
function judgeMatch({ address, trail, holders }: Difference, { step }: Edit, policyRun: PolicyRun): Decision {
  const { host } = elementsAt(address);
  const { before, after } = holders[routeDepth] ?? {};
  if (!host || trail[hostDepth]?.name !== "routes" || !after) return undefined;
  if ((before && trail[routeDepth]?.name !== "match") || ownsRouteList(step.patch.name, host, policyRun))
    return undefined;
  return claim("it changes how requests are matched on a host that is not the namespace's alone");
}

/** Which requests an alias takes today shows in the final config. A wildcard would also take those of later hosts. */
function judgeDomain({ after, holders }: Difference, policyRun: PolicyRun): Decision {
  if (typeof after !== "string") return "allowed";
  if (isOthersDomain(after, policyRun)) return claim("it answers for another namespace's host name");
  const isOwn = (domain: string): boolean => after === `*.${domain}` || after === `${domain}:*`;
  return !after.includes("*") || stringsAt(holders[hostDepth]?.before, "domains").some(isOwn)
    ? "allowed"
    : claim("its wildcard would answer for host names that are not the namespace's");
}

function judgeFilterName({ address, trail, holders }: Difference, policyRun: PolicyRun): Decision {
  const field = "typed_per_filter_config";
  const depth = trail.findIndex(({ name }) => name === field);
  const filter = address[address.indexOf(field) + 1];
  if (depth < 0 || typeof filter !== "string") return undefined;
  const { instance } = parseFilterName(filter);
  if (instance === undefined || !isOthersName(instance, policyRun)) return undefined;
  // A new route may take the filters that its neighbours have.
  const known = [holders[depth]?.before, ...routesOf(holders[hostDepth]?.before)];
  return known.some((each) => valueAt(each, field, filter) !== undefined)
    ? undefined
    : claim("it configures a filter of another namespace's policy");
}

/** Envoy Gateway keys its shared counters by names with a slash inside. What a request is matched against is no key. */
function mayNameCounter({ trail, holders, after }: Difference): boolean {
  if (typeof after !== "string" || after.indexOf("/") <= 0 || !trail.some(({ name }) => name === "rate_limits"))
    return false;
  if (trail.some(({ parent }) => /^(Header|QueryParameter)Matcher$/.test(parent.name))) return false;
  return !JSON.stringify(routesOf(holders[hostDepth]?.before)).includes(
    `"${trail.at(-1)?.name}":${JSON.stringify(after)}`,
  );
}

/** Others' patches, now and later, know a route that Envoy Gateway made by its name. A `copy` leaves the original. */
function renamesGeneratedRoute(
  { address, holders, before }: Difference,
  { step }: Edit,
  policyRun: PolicyRun,
): boolean {
  const { host } = elementsAt(address);
  if (!host || before === undefined || child(holders[routeDepth]?.after, "route") === undefined) return false;
  const hasName = (holder: Json | undefined): boolean => routesOf(holder).some(({ name }) => name === before);
  return hasName(hostIn(policyRun.replay.base, step.patch.name, host)) && !hasName(holders[hostDepth]?.after);
}

function judgeName(difference: Difference, edit: Edit, policyRun: PolicyRun): Decision {
  const { trail, holders, after } = difference;
  const field = nameOfField(trail.at(-1));
  if (field === "VirtualHost.name") return notOpen(difference);
  if (field === "Route.name" && renamesGeneratedRoute(difference, edit, policyRun)) return notOpen(difference);
  if (typeof after !== "string") return undefined;
  if (field === "Route.name" && imitatesOthersName(after, policyRun))
    return claim("it names a route as if it were another namespace's");
  if (
    namesCluster(difference) &&
    !clustersOf(holders[routeDepth]?.before).includes(after) &&
    !ownsCluster(after, policyRun)
  )
    return claim("it sends requests to a cluster that is not the namespace's");
  if (/\.host_rewrite(_literal)?$/.test(field) && isOthersDomain(after, policyRun))
    return claim("it passes requests off as being for another namespace's host");
  return mayNameCounter(difference) ? claim("it may count towards another's rate limit") : undefined;
}

export function judgeRouting(difference: Difference, edit: Edit, policyRun: PolicyRun): Decision {
  const { trail, holders } = difference;
  const host = holders[hostDepth];
  if (trail[0]?.name !== "virtual_hosts") return undefined;
  if (!host?.before || !host.after) return addition("adds, removes or moves a virtual host");
  if (nameOfField(trail.at(-1)) === "VirtualHost.domains") return judgeDomain(difference, policyRun);
  return (
    judgeMatch(difference, edit, policyRun) ??
    judgeFilterName(difference, policyRun) ??
    judgeName(difference, edit, policyRun)
  );
}
