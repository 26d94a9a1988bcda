import { objectAlone } from "../findings/premises.js";
import { defineCodes } from "../lib/code.js";
import { equal, numberAt, objectsAt, valueAt } from "../lib/json.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";

const codes = defineCodes({
  PW122: {
    severity: "warning",
    category: "gateway",
    title: "port is in use in the proxy's pod",
    detail:
      "Envoy Gateway accepts a listener on a port that it uses itself, and that listener cannot be counted on to serve.",
  },
  PW824: {
    severity: "warning",
    category: "unverified",
    title: "proxy's start is not simulated",
    detail:
      "An EnvoyProxy's bootstrap and arguments are checked only as far as Envoy Gateway checks them. If Envoy refuses them, new pods do not start.",
    admissionOnly: true,
  },
});

const startSettings = ["bootstrap", "extraArgs"];

function uncheckedStart({ change: { before, after } }: Context): Report[] {
  if (after?.kind !== "EnvoyProxy") return [];
  return startSettings.flatMap((field) => {
    const value = valueAt(after, "spec", field);
    if (value === undefined || equal(value, valueAt(before, "spec", field))) return [];
    const cause = "whether Envoy starts with this was not checked";
    return {
      code: codes.PW824,
      place: `spec.${field}`,
      cause,
      fix: "watch the proxies' rollout, or try it on a test Gateway",
    };
  });
}

/** Envoy refuses a listener on its admin or metrics port, which is PW213. */
const portHolders = new Map([
  [19_002, "the shutdown manager"],
  [19_003, "the readiness probe"],
]);

function takenPorts({ change: { after } }: Context): Report[] {
  if (after?.kind !== "Gateway" && after?.kind !== "ListenerSet") return [];
  return objectsAt(after, "spec", "listeners").flatMap((listener, index) => {
    const holder = listener.protocol === "UDP" ? undefined : portHolders.get(numberAt(listener, "port") ?? 0);
    if (!holder) return [];
    const cause = `${holder} has this port in the proxy's pod`;
    return { code: codes.PW122, place: `spec.listeners[${index}].port`, cause, fix: "use another port" };
  });
}

/** What an object does to the proxy's pod, which is outside its xDS config. */
export const proxyPodCheck: Check = {
  codes,
  restsOn: objectAlone,
  object: (context, impacts) => (impacts.length > 0 ? [...uncheckedStart(context), ...takenPorts(context)] : []),
};
