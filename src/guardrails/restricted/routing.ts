import type { Json } from "../../lib/json.js";
import { clustersOf, elementsAt, hostIn, routesOf } from "../../traffic/walk.js";
import { namesCluster } from "../rules/upstreams.js";
import type { Edit, PolicyRun } from "../rule.js";
import { nameOfField, type Difference } from "../difference.js";
import { imitatesOthersName, isOthersDomain, ownsCluster, ownsRouteList } from "./owners.js";
import { addition, claim, notOpen, weakening, type Decision } from "./violations.js";
import {
  forwards,
  hasAll,
  hasRateLimits,
  hostProtections,
  protectionsOf,
  redirectsToHttps,
  routesTo,
} from "./protections.js";

/** The holders of a difference in a route are the table, the host and the route. */
const [hostDepth, routeDepth] = [1, 2];

const bypass = weakening("requests could then reach a backend without the protections that they pass now");

/** A change to which route a request takes. */
export function judgeMatching(difference: Difference, { step }: Edit, policyRun: PolicyRun): Decision {
  const { address, trail, holders } = difference;
  const { host } = elementsAt(address);
  if (!host || trail[hostDepth]?.name !== "routes") return undefined;
  const { before, after } = holders[routeDepth] ?? {};
  const startsForwarding = forwards(after) && !forwards(before);
  if (before && after && trail[routeDepth]?.name !== "match" && !startsForwarding) return undefined;
  if (!ownsRouteList(step.patch.name, host, policyRun))
    return claim("it changes how requests are matched on a host that is not the namespace's alone");
  const { all, uniform } = hostProtections(hostIn(policyRun.run.input, step.patch.name, host) ?? {});
  if (startsForwarding) return hasAll(after, all) ? undefined : bypass;
  if (after && !before) return undefined;
  const dropsUnprotected = before && !after && protectionsOf(before).length === 0;
  if (!uniform && !dropsUnprotected) return bypass;
  return after ? undefined : "allowed";
}

function judgeBackend({ trail, holders, after }: Difference, policyRun: PolicyRun): Decision {
  const route = holders[routeDepth];
  if (typeof after !== "string" || clustersOf(route?.before).includes(after)) return undefined;
  if (!ownsCluster(after, policyRun)) return claim("it sends requests to a cluster that is not the namespace's");
  if (trail.at(-1)?.parent.name === "RequestMirrorPolicy") return undefined;
  return hasAll(route?.after, new Set(routesTo(after, policyRun.replay.base).flatMap(protectionsOf)))
    ? undefined
    : bypass;
}

/** Fields of a route table whose value decides. */
export function judgeRouting(difference: Difference, edit: Edit, policyRun: PolicyRun): Decision {
  const { trail, holders, before, after } = difference;
  const [host, route] = [holders[hostDepth], holders[routeDepth]];
  const field = nameOfField(trail.at(-1));
  if (trail[0]?.name !== "virtual_hosts") return undefined;
  if (!host?.before || !host.after) return addition("adds, removes or moves a virtual host");
  if (field === "VirtualHost.domains") return claim("it changes the host names that a virtual host answers for");
  if (field === "VirtualHost.require_tls" && before !== undefined && after !== "ALL")
    return weakening("it stops requiring TLS");
  if (redirectsToHttps(route?.before) && !redirectsToHttps(route?.after))
    return weakening("it stops a redirect to HTTPS");
  if (namesCluster(difference)) return judgeBackend(difference, policyRun);
  if (
    /^host_rewrite(_literal)?$/.test(trail.at(-1)?.name ?? "") &&
    typeof after === "string" &&
    isOthersDomain(after, policyRun)
  )
    return claim("it passes requests off as being for another namespace's host");
  const isNew = trail[hostDepth]?.name === "routes" && !route?.before;
  if (trail.some(({ name }) => name === "rate_limits" || name === "include_vh_rate_limits")) {
    if (isNew && inheritsLimits(difference, edit, policyRun)) return "allowed";
    if (!isFirstLimit(difference, edit, policyRun)) return weakening("it changes what counts towards a rate limit");
    if (mayNameCounter(difference)) return claim("it may count towards another's rate limit");
    return trail.some(({ name }) => name === "typed_per_filter_config")
      ? undefined
      : difference.extensions.length === 0
        ? "allowed"
        : notOpen(difference);
  }
  if (field === "Route.name" && (isNew || renamesAddedRoute(difference, edit, policyRun)))
    return typeof after === "string" && imitatesOthersName(after, policyRun)
      ? claim("it names a route as if it were another namespace's")
      : "allowed";
  // The baseline rules see to it that this names the namespace itself.
  return isNew && difference.address.at(-1) === "envoy-gateway" ? "allowed" : undefined;
}

/** Envoy Gateway keys its shared counters by names with a slash inside. What a request is matched against is no key. */
const mayNameCounter = ({ trail, after }: Difference): boolean =>
  typeof after === "string" &&
  after.indexOf("/") > 0 &&
  !trail.some(({ parent }) => /^(Header|QueryParameter)Matcher$/.test(parent.name));

/** As after a `copy`. A route that Envoy Gateway made keeps its name, by which logs and other policies know it. */
function renamesAddedRoute({ address, holders, before }: Difference, { step }: Edit, policyRun: PolicyRun): boolean {
  const { host } = elementsAt(address);
  if (!host || !ownsRouteList(step.patch.name, host, policyRun)) return false;
  const hasName = (holder: Json | undefined): boolean => routesOf(holder).some(({ name }) => name === before);
  return !hasName(hostIn(policyRun.replay.base, step.patch.name, host)) || hasName(holders[hostDepth]?.after);
}

function inheritsLimits({ address, holders }: Difference, { step }: Edit, policyRun: PolicyRun): boolean {
  const { host } = elementsAt(address);
  const { all } = hostProtections((host && hostIn(policyRun.run.input, step.patch.name, host)) ?? {});
  return protectionsOf(holders[routeDepth]?.after).every((protection) => all.has(protection));
}

/** On a host without rate limits, there is none that a new one could replace. */
function isFirstLimit({ address }: Difference, { step }: Edit, policyRun: PolicyRun): boolean {
  const { host } = elementsAt(address);
  const found = host && hostIn(policyRun.run.input, step.patch.name, host);
  return found !== undefined && !hasRateLimits(found);
}
