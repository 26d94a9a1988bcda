import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { subjectOf, type KubeObject } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { equal, numberAt, objectAt, stringAt } from "../../lib/json.js";
import { policyKind } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { addressesOf } from "../../traffic/compare/settings.js";
import { elementsOf, keyOf, resolve } from "../../xds/address.js";
import { parseClusterName, parseFilterName, parseSource } from "../../xds/names.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { differencesBetween, nameOfField, type Difference } from "../difference.js";
import { effectBudget } from "../edit.js";
import { notOpen, restrictedCodes } from "../restricted/violations.js";
import type { Rule, Violation } from "../rule.js";
import type { Spec } from "../spec.js";
import { boundViolation } from "./bounds.js";
import { codeViolation } from "./code.js";
import { formatViolation } from "./files.js";

/* A route or an attached policy can put in the config what a patch may not: a script, a format command or a huge value. */

interface Found {
  readonly type: ResourceType;
  readonly name: string;
  readonly difference: Difference;
  readonly violation: Violation;
}

/** Whether the value is in a route, a cluster or a filter that was made for one of the namespace's objects. */
function isMadeFor(namespace: string, type: ResourceType, name: string, { address }: Difference): boolean {
  if (type === "Cluster") return parseClusterName(name) !== undefined && parseSource(name)?.namespace === namespace;
  return elementsOf(address).some(
    (element) =>
      (element.list === "routes" && element.owner?.namespace === namespace) ||
      (element.list === "http_filters" &&
        parseSource(parseFilterName(element.name).instance ?? "")?.namespace === namespace),
  );
}

/** Envoy picks a request's filters by its first route, so one that an auth service sends to another meets none of that one's. */
const rerouting = (difference: Difference): Violation | undefined =>
  nameOfField(difference.trail.at(-1)) === "ExtAuthz.clear_route_cache" && difference.after === true
    ? { ...notOpen(difference), fix: "remove recomputeRoute, or ask the cluster's operator for an exception" }
    : undefined;

/**
 * The cluster for a URL is named after its host and port, with `_` for each dot, and all policies share the first one of a
 * name. So a URL that is not the usual one for its name would decide where and how another's keys are fetched.
 */
function urlClusterViolations({ before, after }: Simulation): Violation[] {
  return after.base.changesSince(before.base).flatMap(({ type, name, after: cluster }): Violation | [] => {
    if (type !== "Cluster" || !cluster || parseClusterName(name)) return [];
    const [socket] = addressesOf(name, after.base).map((address) => objectAt(address, "socket_address"));
    const [host, port = 0] = [stringAt(socket, "address") ?? "", numberAt(socket, "port_value")];
    const hasTls = (cluster.transport_socket ?? cluster.transport_socket_matches) !== undefined;
    const isUsual = !host.includes("_") && (hasTls ? port !== 80 : port % 1000 !== 443);
    if (isUsual || name !== `${host.replaceAll(".", "_")}_${port}`) return [];
    return {
      code: restrictedCodes.PW612,
      identity: name,
      cause: "one of its URLs would share a cluster with other namespaces' URLs of another scheme or host",
      fix: "use https for port 443, http for port 80 and no underscore in the host, or name the server in backendRefs",
    };
  });
}

/** Most of a listener does not say which policy set it. */
function violationsIn({ before, after, schema }: Simulation, namespace: string, hasPolicies: boolean): Found[] {
  const budget = effectBudget();
  return after.base.changesSince(before.base).flatMap(({ type, name, before: old, after: now }) => {
    if (!now || type === "Secret" || type === "ClusterLoadAssignment") return [];
    return differencesBetween(old, now, schema.resource(type), schema, budget).flatMap((difference) => {
      if (!(hasPolicies && type === "Listener") && !isMadeFor(namespace, type, name, difference)) return [];
      const violation =
        codeViolation(difference) ?? formatViolation(difference) ?? boundViolation(difference) ?? rerouting(difference);
      return violation ? { type, name, difference, violation } : [];
    });
  });
}

const holds = (config: Snapshot | undefined, { type, name, difference }: Found): boolean =>
  equal(resolve(config?.get(type, name), difference.address), difference.after);

async function valueViolations({ simulation }: Simulated, _spec: Spec, context: Context): Promise<Violation[]> {
  const { namespace, gateway } = simulation;
  const { change, objects } = context;
  const subject = subjectOf(change);
  if (namespace === undefined || !change.after || subject.kind === policyKind) return [];
  const store = withChanges(objects, [change]);
  const policies = attachedPolicyKinds.flatMap((kind) => store.list(kind));
  const own = policies.filter(({ metadata }) => metadata.namespace === namespace);
  const found = violationsIn(simulation, namespace, own.length > 0);
  const ofUrls = own.length > 0 ? urlClusterViolations(simulation) : [];
  if (found.length + ofUrls.length === 0) return [];
  const without = (some: readonly KubeObject[]): Promise<Snapshot | undefined> | undefined =>
    context.baseAfter?.([change, ...some.map((before) => ({ before }))], gateway);
  // What a new route inherits from another namespace's policy is that namespace's choice. What it has with none is its own.
  const [inherited, bare] = [await without(own), await without(policies)];
  const isInherited = (cluster: string): boolean =>
    equal(inherited?.get("Cluster", cluster), simulation.after.base.get("Cluster", cluster));
  return found
    .filter((each) => !holds(inherited, each) || (each.type === "RouteConfiguration" && holds(bare, each)))
    .map(({ type, name, difference, violation }): Violation => ({
      ...violation,
      identity: `${type} ${name} ${keyOf(difference.address)}`,
    }))
    .concat(ofUrls.filter(({ identity = "" }) => !isInherited(identity)));
}

export const translatedRule: Rule = { codes: {}, enabledBy: "restricted", outcome: valueViolations };
