import { comparisonSteps } from "../../checks/affected-routes.js";
import { isInNamespace } from "../../kube/gateway-id.js";
import { knownKinds } from "../../kube/kinds.js";
import { Budget } from "../../lib/budget.js";
import { objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import type { Touch } from "../../patch/draft.js";
import type { Applied } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import type { Step } from "../../patch/replay.js";
import { effectsOf } from "../../traffic/compare/effects.js";
import { keepsProtections, protectionsBeyond } from "../../traffic/compare/protections.js";
import { mayAlterProtections } from "../../traffic/compare/quick.js";
import { shiftsBetween } from "../../traffic/compare/shifts.js";
import { sideOf } from "../../traffic/compare/summary.js";
import { namespacesServed } from "../../traffic/namespaces.js";
import { bindsPort, declaredSections } from "../../traffic/sections.js";
import { ownerOfProtection } from "../../traffic/table/attached.js";
import { chainsOf, elementsAt, hostIn, hostsOf, managersOf, routeIn, routesOf } from "../../traffic/walk.js";
import { clustersOf, routeTableOf, walkRoutes, type Chain } from "../../traffic/walk.js";
import { elementsOf, resolve, type Address } from "../../xds/address.js";
import { parseClusterName, parseFilterName, parseSectionName, parseSource } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { PolicyRun } from "../rule.js";
import { keyOfSubject, type Subject } from "./rights.js";

/* The objects whose config an operation reaches. Owners come from the unpatched config, which no policy can forge. */

/** The object that a route, a cluster, a chain or a filter is named after. */
function namedBy(text: string | undefined): Subject[] {
  const source = parseSource(text ?? "");
  const known = knownKinds.find(({ kind }) => kind.toLowerCase() === source?.kind);
  return source && known ? [{ kind: known.kind, namespace: source.namespace, name: source.name || undefined }] : [];
}

/** The objects that an operation names, for one that does not apply. */
export const namedIn = ({ name, jsonPath = "" }: Patch): Subject[] =>
  [name, ...(jsonPath.replaceAll("\\", "").match(/[a-z]+\/[a-z\d-]+\/[a-z\d-]*/g) ?? [])].flatMap(namedBy);

const distinct = (subjects: readonly Subject[]): Subject[] => [
  ...new Map(subjects.map((each) => [keyOfSubject(each), each])).values(),
];

const ownersOf = (element: JsonObject | undefined): Subject[] => {
  const owner = ownerOf(element);
  return owner ? [owner] : namedBy(stringAt(element, "name"));
};

const ownersInHost = memoised((host: JsonObject): Subject[] => distinct(routesOf(host).flatMap(ownersOf)));

const ownersInTable = memoised((table: JsonObject): Subject[] => hostsOf(table).flatMap(ownersInHost));

/** With mergeBackends a cluster is named after its backend, and belongs to the routes that use it. */
export function ownersOfCluster(name: string, base: Snapshot): Subject[] {
  if (parseClusterName(name)?.for !== "backend") return namedBy(name);
  const routes = base.all("RouteConfiguration").flatMap((table) => [...walkRoutes(table)]);
  const users = routes.flatMap(({ node }) => (clustersOf(node).includes(name) ? ownersOf(node) : []));
  return users.length > 0 ? distinct(users) : namedBy(name);
}

function ownersInChain({ node }: Chain, listener: JsonObject, base: Snapshot): Subject[] {
  const managers = managersOf(listener).filter(({ chain }) => chain.node === node);
  const served = [...namedBy(node.name), ...managers.flatMap((each) => ownersInTable(routeTableOf(each, base) ?? {}))];
  const section = parseSectionName(node.name ?? "");
  return served.length > 0 || !section ? served : [{ kind: "Gateway", ...section.gateway }];
}

/** A Gateway's namespace may already set up its listeners, by the policies that attach to it. */
function reachedInListener(name: string, address: Address, policyRun: PolicyRun): Subject[] {
  const {
    replay: { base },
    gateway,
    run,
  } = policyRun;
  const listener = base.get("Listener", name) ?? {};
  const inChain = address[0] === "default_filter_chain" ? 1 : address[0] === "filter_chains" ? 2 : Infinity;
  const own = address.length >= inChain ? resolve(listener, address.slice(0, inChain)) : undefined;
  const chains = chainsOf(listener).filter(({ node }) => !own || node === own);
  if (!isInNamespace(gateway, run.policy.namespace)) {
    const served = chains.flatMap((chain) => ownersInChain(chain, listener, base));
    const busy = new Set(served.map(({ namespace }) => namespace));
    const sharing =
      inChain === 2 ? [] : declaredSections(gateway, policyRun).filter(({ port }) => bindsPort(listener, port));
    const idle = sharing
      .flatMap(({ id }) => parseSectionName(id)?.gateway ?? [])
      .filter(({ namespace }) => !busy.has(namespace));
    return [...served, ...idle.map((each) => ({ kind: "Gateway", ...each }))];
  }
  const filters = elementsOf(address).flatMap((element) => namedBy(parseFilterName(element.name).instance));
  // The chain of a TCP or TLS route is that route.
  return [...filters, ...(own ? namedBy(stringAt(own, "name")) : [])];
}

/** Routes inherit the settings of their host and table. What a new host or route takes from others shows in `diverted`. */
function reachedInTable(name: string, { address, effect }: Touch, { replay: { base } }: PolicyRun): Subject[] {
  const { host, route } = elementsAt(address);
  if (!host) return ownersInTable(base.get("RouteConfiguration", name) ?? {});
  if (effect === "insert" && address.length === 2) return [];
  const unpatched = objectAt(hostIn(base, name, host));
  if (!unpatched) return [];
  if (!route) return ownersInHost(unpatched);
  if (effect === "insert" && address.length === 4) return ownersOf(unpatched);
  return ownersOf((route.name === undefined ? undefined : routeIn(unpatched, route)) ?? unpatched);
}

/** By what the operation touched and not by what it changed: writing today's value over another's decides tomorrow's. */
export function reachedBy({ patch, outcome }: Step<Applied>, policyRun: PolicyRun): Subject[] {
  const { type, name, before, touches } = outcome;
  if (patch.op === "test" || type === "Secret") return [];
  const names = before && patch.name !== name ? [patch.name, name] : [name];
  if (type === "Cluster" || type === "ClusterLoadAssignment")
    return names.flatMap((each) => ownersOfCluster(each, policyRun.replay.base));
  const whole: Touch = { effect: "set", address: [] };
  return distinct(
    names.flatMap((each) =>
      (before && names.length === 1 ? touches : [whole]).flatMap((touch) =>
        type === "Listener"
          ? reachedInListener(each, touch.address, policyRun)
          : reachedInTable(each, touch, policyRun),
      ),
    ),
  );
}

/**
 * The routes whose requests the policy sends elsewhere, and the policies whose protection it takes off, however it does so.
 * Throws LimitExceeded.
 */
export function diverted({ run: { policy, input, output }, schema, objects }: PolicyRun): Subject[] {
  if (!output.changesSince(input).some(mayAlterProtections)) return [];
  if (namespacesServed(input).every((namespace) => namespace === policy.namespace)) return [];
  const [before, after] = [sideOf(input, schema), sideOf(output, schema)];
  const found: Subject[] = [];
  for (const shift of shiftsBetween({ before, after, alike: keepsProtections, budget: new Budget(comparisonSteps) })) {
    const { before: old, after: now } = shift;
    if (!old?.owner || shift.example() === null) continue;
    const effects = effectsOf(shift, { before: input, after: output });
    if (effects.some(({ kind }) => kind === "rerouted" || kind === "unreachable")) found.push(old.owner);
    else if (now)
      found.push(...protectionsBeyond(old, now).flatMap((lost) => ownerOfProtection(lost, old, objects) ?? []));
  }
  return distinct(found);
}

/** Every route of the gateway. */
export const servedBy = (base: Snapshot): Subject[] =>
  distinct(base.all("Listener").flatMap((each) => chainsOf(each).flatMap((chain) => ownersInChain(chain, each, base))));
