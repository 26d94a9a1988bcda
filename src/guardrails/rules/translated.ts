import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import { attachedPolicyKinds } from "../../kube/kinds.js";
import { subjectOf, type Change } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { equal } from "../../lib/json.js";
import { policyKind } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { elementsOf, keyOf, resolve } from "../../xds/address.js";
import { parseClusterName, parseFilterName, parseSource } from "../../xds/names.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { differencesBetween, nameOfField, type Difference } from "../difference.js";
import { effectBudget } from "../edit.js";
import { notOpen } from "../restricted/violations.js";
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

function violationsIn({ before, after, schema }: Simulation, namespace: string): Found[] {
  const budget = effectBudget();
  return after.base.changesSince(before.base).flatMap(({ type, name, before: old, after: now }) => {
    if (!now || type === "Secret" || type === "ClusterLoadAssignment") return [];
    return differencesBetween(old, now, schema.resource(type), schema, budget).flatMap((difference) => {
      if (!isMadeFor(namespace, type, name, difference)) return [];
      const violation =
        codeViolation(difference) ?? formatViolation(difference) ?? boundViolation(difference) ?? rerouting(difference);
      return violation ? { type, name, difference, violation } : [];
    });
  });
}

const holds = (config: Snapshot | undefined, { type, name, difference }: Found): boolean =>
  equal(resolve(config?.get(type, name), difference.address), difference.after);

/** Only a route's own filters set its headers and its body. */
const isRoutesOwn = ({ type, difference: { trail } }: Found): boolean =>
  type === "RouteConfiguration" && /_headers_to_add$|^direct_response$/.test(trail[2]?.name ?? "");

async function valueViolations({ simulation }: Simulated, _spec: Spec, context: Context): Promise<Violation[]> {
  const { namespace, gateway } = simulation;
  const { change, objects } = context;
  const subject = subjectOf(change);
  if (namespace === undefined || !change.after || subject.kind === policyKind) return [];
  const found = violationsIn(simulation, namespace);
  if (found.length === 0) return [];
  // What a new route inherits from another namespace's policy is that namespace's choice.
  const store = withChanges(objects, [change]);
  const removals = attachedPolicyKinds
    .flatMap((kind) => store.list(kind).filter(({ metadata }) => metadata.namespace === namespace))
    .map((before): Change => ({ before }));
  const inherited = await context.baseAfter?.([change, ...removals], gateway);
  return found
    .filter((each) => isRoutesOwn(each) || !holds(inherited, each))
    .map(({ type, name, difference, violation }) => ({
      ...violation,
      identity: `${type} ${name} ${keyOf(difference.address)}`,
    }));
}

export const translatedRule: Rule = { codes: {}, enabledBy: "restricted", outcome: valueViolations };
