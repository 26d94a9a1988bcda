import type { Context } from "../../checks/context.js";
import { servedAs } from "../../kube/gateways.js";
import { isKind, itemsOf, type Gateway } from "../../kube/types.js";
import { defineCodes } from "../../lib/code.js";
import type { Rule, Violation } from "../rule.js";
import type { Spec } from "../spec.js";

const codes = defineCodes({
  PW628: {
    severity: "error",
    category: "guardrail",
    rule: "ports",
    title: "shares the port of a listener that is open to tenants",
    detail:
      "Envoy Gateway applies no ClientTrafficPolicy to plain HTTP listeners of merged Gateways that share a port.",
  },
});

const isOpen = (from: string | undefined): boolean => from === "All" || from === "Selector";

const openPortsOf = ({ spec }: Gateway): (number | undefined)[] =>
  itemsOf(spec?.listeners)
    .filter(({ protocol, allowedRoutes }) => protocol === "HTTP" && isOpen(allowedRoutes?.namespaces?.from))
    .map(({ port }) => port);

/** It would void every ClientTrafficPolicy that the platform ever adds there (validatePortOverlapForClientTrafficPolicy). */
function portViolations(_spec: Spec, { change: { before, after }, objects, controller }: Context): Violation[] {
  const served = isKind(after, "Gateway") ? servedAs(after, objects, controller) : undefined;
  if (!isKind(after, "Gateway") || served === undefined) return [];
  const isBeside = (other: Gateway): boolean => servedAs(other, objects, controller) === served;
  const taken = objects
    .list("Gateway")
    .filter((other) => other.metadata.namespace !== after.metadata.namespace && isBeside(other))
    .flatMap(openPortsOf);
  const stored = isKind(before, "Gateway") && isBeside(before) ? itemsOf(before.spec?.listeners) : [];
  return itemsOf(after.spec?.listeners).flatMap(({ protocol, port }, index) =>
    protocol === "HTTP" && taken.includes(port) && !stored.some((old) => old.protocol === protocol && old.port === port)
      ? {
          code: codes.PW628,
          place: `spec.listeners[${index}].port`,
          cause: `another namespace's Gateway takes routes on port ${port}, and Envoy Gateway would ignore its ClientTrafficPolicy, now or later, once the port is shared`,
          fix: "attach your routes to that Gateway, or use HTTPS or another port",
        }
      : [],
  );
}

export const portsRule: Rule = { codes, enabledBy: "restricted", object: portViolations };
