import type { Context } from "../../checks/context.js";
import { isMergedClass } from "../../kube/gateway-id.js";
import { servedAs } from "../../kube/gateways.js";
import { keyOf } from "../../kube/object.js";
import { withChanges, type ObjectStore } from "../../kube/store.js";
import { isKind, itemsOf, type Gateway } from "../../kube/types.js";
import { defineCodes } from "../../lib/code.js";
import { child, equal } from "../../lib/json.js";
import { attachesToListener } from "../../traffic/table/attached.js";
import { isLocked } from "../restricted/policies.js";
import type { Rule, Violation } from "../rule.js";
import { selectsNamespace } from "../select.js";
import type { Spec } from "../spec.js";

const codes = defineCodes({
  PW628: {
    severity: "error",
    category: "guardrail",
    rule: "ports",
    title: "keeps others from using a shared port",
    detail:
      "On a shared proxy, a listener or a ClientTrafficPolicy would void what the platform or a neighbour adds to that port later.",
  },
});

/*
 * Envoy Gateway serves no listener of a port whose protocols conflict, and applies no ClientTrafficPolicy to a plain
 * HTTP port that Gateways share (validatePortOverlapForClientTrafficPolicy).
 */

type Listener = NonNullable<NonNullable<Gateway["spec"]>["listeners"]>[number];

const listenersOf = ({
  spec,
}: {
  readonly spec?: Pick<NonNullable<Gateway["spec"]>, "listeners">;
}): readonly Listener[] => itemsOf(spec?.listeners);

/** Everybody needs these two ports. Any other goes to whoever is first. */
const commonProtocols = new Map([
  [80, ["HTTP", "UDP"]],
  [443, ["HTTPS", "TLS", "UDP"]],
]);

const isOpen = ({ allowedRoutes }: Listener): boolean => /^(All|Selector)$/.test(allowedRoutes?.namespaces?.from ?? "");

const isPlainOn = (port: number | undefined, listener: Listener): boolean =>
  listener.protocol === "HTTP" && listener.port === port;

/** The other Gateways that are merged with this one. Undefined if it has proxies of its own. */
function mergedWith(gateway: Gateway, objects: ObjectStore, { controller }: Context): Gateway[] | undefined {
  const served = servedAs(gateway, objects, controller);
  if (served === undefined || !isMergedClass(served)) return undefined;
  return objects
    .list("Gateway")
    .filter((other) => keyOf(other) !== keyOf(gateway) && servedAs(other, objects, controller) === served);
}

/** Envoy binds a port below 1024 at 10000 more. */
const boundAt = 10_000;

/** Why others could no longer use port 80 or 443. */
function whyConflicting({ protocol = "", port = 0 }: Listener): string | undefined {
  if (commonProtocols.has(port - boundAt)) return `port ${port} is where Envoy listens for port ${port - boundAt}`;
  const allowed = commonProtocols.get(port) ?? [protocol];
  return allowed.includes(protocol)
    ? undefined
    : `${protocol} on port ${port} would conflict with others' ${allowed[0]} listeners, now or later`;
}

function listenerViolations(spec: Spec, context: Context): Violation[] {
  const { change, objects } = context;
  const { before, after } = change;
  if (!isKind(after, "Gateway", "ListenerSet")) return [];
  const others = isKind(after, "Gateway") ? mergedWith(after, objects, context) : [];
  if (!others) return [];
  const platforms = others
    .filter(({ metadata }) => !selectsNamespace({ spec }, metadata.namespace ?? "", objects))
    .flatMap(listenersOf);
  const isSameClass = equal(child(before?.spec, "gatewayClassName"), child(after.spec, "gatewayClassName"));
  const stored = isKind(before, "Gateway", "ListenerSet") && isSameClass ? listenersOf(before) : [];
  return listenersOf(after).flatMap((listener, index): Violation | [] => {
    const { protocol, port } = listener;
    if (stored.some((old) => old.protocol === protocol && old.port === port)) return [];
    const violation = { code: codes.PW628, place: `spec.listeners[${index}].port` };
    const conflict = whyConflicting(listener);
    if (conflict) return { ...violation, cause: conflict, fix: "use another port" };
    if (protocol !== "HTTP" || !platforms.some((other) => isPlainOn(port, other) && isOpen(other))) return [];
    const cause = `the platform's Gateway takes routes on port ${port}, and Envoy Gateway would ignore its ClientTrafficPolicy, now or later, once the port is shared`;
    return { ...violation, cause, fix: "attach your routes to that Gateway, or use HTTPS or another port" };
  });
}

/** Whether a ClientTrafficPolicy of the namespace is in force on port 80, which the next Gateway there would undo. */
function holdsPlainPort(namespace: string | undefined, objects: ObjectStore, context: Context): boolean {
  const policies = objects
    .list("ClientTrafficPolicy")
    .filter((policy) => policy.metadata.namespace === namespace && !isLocked(policy));
  const onPort = (gateway: Gateway): Listener[] => listenersOf(gateway).filter((listener) => isPlainOn(80, listener));
  const hasPolicy = (gateway: Gateway): boolean =>
    onPort(gateway).some(({ name }) => policies.some((policy) => attachesToListener(policy, gateway, name, objects)));
  return (
    policies.length > 0 &&
    objects
      .list("Gateway")
      .some((gateway) => hasPolicy(gateway) && mergedWith(gateway, objects, context)?.flatMap(onPort).length === 0)
  );
}

function policyViolations(context: Context): Violation[] {
  const { change, objects } = context;
  if (change.after?.kind !== "Gateway" && change.after?.kind !== "ClientTrafficPolicy") return [];
  const holds = (store: ObjectStore): boolean => holdsPlainPort(change.after?.metadata.namespace, store, context);
  if (!holds(withChanges(objects, [change])) || holds(objects)) return [];
  const cause = "a ClientTrafficPolicy on port 80 applies only while no other of the merged Gateways uses that port";
  return [{ code: codes.PW628, cause, fix: "have the policy target your other listeners by sectionName" }];
}

export const portsRule: Rule = {
  codes,
  enabledBy: "restricted",
  object: (spec, context) => [...listenerViolations(spec, context), ...policyViolations(context)],
};
