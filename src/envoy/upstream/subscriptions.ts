import { unlimited, type Budget } from "../../lib/budget.js";
import { equal, objectAt, stringAt, type JsonObject, type Path } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { quoted } from "../../lib/text.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { ResourceChange, Snapshot } from "../../xds/snapshot.js";
import { walk } from "../../xds/walk.js";
import type { ResourceFault } from "../across.js";
import type { InspectContext } from "../inspect.js";
import { isInert } from "../slots.js";
import { stallOf } from "../stalls.js";

/** A resource that another waits for over ADS. */
interface Subscription {
  readonly to: "RouteConfiguration" | "Secret";
  readonly name: string;
  readonly source: JsonObject;
  readonly path: Path;
}

const subscribers = new Map([
  ["Rds", { to: "RouteConfiguration", name: "route_config_name", source: "config_source" } as const],
  ["SdsSecretConfig", { to: "Secret", name: "name", source: "sds_config" } as const],
]);

function subscriptionsIn(
  type: ResourceType,
  resource: JsonObject,
  options: { schema: Schema; budget: Budget; previous?: JsonObject },
): Subscription[] {
  const found: Subscription[] = [];
  walk(resource, options.schema.resource(type), options, ({ node, message, path, field }) => {
    const keys = subscribers.get(message.name);
    const source = keys && objectAt(node, keys.source);
    if (source?.ads && keys)
      found.push({ to: keys.to, name: stringAt(node, keys.name) ?? "", source, path: [...path, keys.source] });
    return message.name === "Route" ? "typed_per_filter_config" in node || "direct_response" in node : !isInert(field);
  });
  return found;
}

const memo = memoisedWith((resource: JsonObject, schema: Schema, type: ResourceType) =>
  subscriptionsIn(type, resource, { schema, budget: unlimited() }),
);

const allIn = (type: ResourceType, resource: JsonObject | undefined, schema: Schema): readonly Subscription[] =>
  resource ? memo(resource, schema, type) : [];

/** Envoy shares one subscription among equal sources, and for a route table disregards the timeout. */
function isShared(a: Subscription, b: Subscription): boolean {
  const compared = ({ to, source }: Subscription): JsonObject =>
    to === "Secret" ? source : { ...source, initial_fetch_timeout: "" };
  return equal(compared(a), compared(b));
}

const credentialFields = new Set<unknown>(["credential", "client_secret", "token_secret", "hmac_secret"]);

/** The OAuth2 filter and the credential injector hold up their listener as TLS does. */
const isFilterCredential = ({ path }: Subscription): boolean =>
  path.includes("http_filters") && credentialFields.has(path.at(-2));

const users: readonly ResourceType[] = ["Listener", "Cluster", "RouteConfiguration"];

/** Those of the running proxy, which has yet to see `changes`. */
function held(
  changes: readonly ResourceChange[],
  config: Snapshot,
  schema: Schema,
  asker: ResourceType,
): Subscription[] {
  const edited = new Set(changes.map(({ after }) => after));
  // Route tables can be huge, so they are read only for one of their own.
  return users
    .filter((type) => type !== "RouteConfiguration" || type === asker)
    .flatMap((type) =>
      [
        ...config.all(type).filter((resource) => !edited.has(resource)),
        ...changes.filter((change) => change.type === type).map(({ before }) => before),
      ].flatMap((resource) => allIn(type, resource, schema)),
    );
}

/** Delta xDS asks for a name once, so a second subscription to it hears nothing until the resource changes. */
export function unansweredSubscriptions(
  changes: readonly ResourceChange[],
  config: Snapshot,
  { schema, budget }: InspectContext,
): ResourceFault[] {
  const known = new Map<ResourceType, Subscription[]>();
  return changes.flatMap(({ type, name, before, after }) => {
    if (!after || !users.includes(type)) return [];
    return subscriptionsIn(type, after, { schema, budget, previous: before }).flatMap((made): ResourceFault[] => {
      const running = known.get(type) ?? held(changes, config, schema, type);
      known.set(type, running);
      budget.spend(Math.ceil(running.length / 100));
      const rivals = running.filter((other) => other.to === made.to && other.name === made.name);
      const isResent = changes.some((change) => change.type === made.to && change.name === made.name);
      if (!rivals[0] || isResent || rivals.some((other) => isShared(other, made))) return [];
      const stall = stallOf(made.source);
      const effect = stall
        ? `warms ${stall}, unless that changes`
        : "waits out the timeout, then goes without it until it changes";
      const cause = `a running proxy already has the ${made.to} ${quoted(made.name)} from another config source and does not ask again, so this ${type} ${effect}`;
      const isTls = made.to === "Secret" && made.path.includes("transport_socket");
      const outage =
        isTls && !stall
          ? `running proxies will ${type === "Listener" ? "reset TLS connections" : "fail TLS to this backend"}`
          : undefined;
      const fix = `use the same source as Envoy Gateway: ${JSON.stringify(rivals[0].source)}`;
      // Of other users of secrets, some hold nothing up, and a route's has been seen to hang Envoy.
      const isKnown = made.to === "RouteConfiguration" || isTls || isFilterCredential(made);
      const code = !isKnown ? "PW862" : stall ? "PW256" : "PW257";
      return [{ type, name, code, path: made.path, outage, cause, fix }];
    });
  });
}
