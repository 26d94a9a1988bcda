import { objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { payloadType } from "../../xds/payload.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { entriesOf } from "../table/entries.js";
import { protectionBy } from "../table/protections.js";
import { defaultFiltersOf, effectiveRoute, scopeOf, streamRoute } from "../table/routes.js";
import type { EffectiveRoute, Entry, Protection, RunningFilter, Scope, Target } from "../table/types.js";
import { routesOf, routeTableOf } from "../walk.js";
import { entriesOnPort, selectChain } from "./chains.js";
import { bypassesJwt, stepOf, withRuleFor } from "./filters.js";
import { hasUnderscore, headersSeen, underscoreAction, type Headers } from "./headers.js";
import { hostFor, routeFor } from "./lookup.js";
import { isGrpc } from "./match.js";
import { normalisePath, pathToMatch } from "./path.js";
import { isHttp, usesTls, type Request } from "./request.js";
import { locationOf, upstreamHost, upstreamPath } from "./rewrite.js";

/** What becomes of a request that the protections let through. Each `reason` is a clause. */
export type Outcome =
  /** `path` and `host` are what the backend gets. They are absent without HTTP, or where only the proxy knows. */
  | { readonly kind: "forward"; readonly targets: readonly Target[]; readonly path?: string; readonly host?: string }
  | { readonly kind: "answer"; readonly status: number; readonly location?: string; readonly reason: string }
  | { readonly kind: "closed"; readonly reason: string }
  | { readonly kind: "unknown"; readonly reason: string };

/** A request's way through a config, as far as it gets. */
export interface Passage {
  readonly listener?: string;
  readonly entry?: Entry;
  /** After normalisation. */
  readonly path?: string;
  readonly scope?: Scope;
  readonly route?: EffectiveRoute;
  /** Those that see the request, up to one that answers it. */
  readonly filters: readonly RunningFilter[];
  /** Those that this request meets. */
  readonly protections: readonly Protection[];
  readonly outcome: Outcome;
  /** Clauses on code and services that may bring about another outcome. Without any, the outcome is certain. */
  readonly undecided: readonly string[];
}

type Progress = Omit<Passage, "outcome" | "filters" | "protections" | "undecided">;

const endsWith = (outcome: Outcome, progress: Progress): Passage => ({
  filters: [],
  protections: progress.entry?.protections ?? [],
  undecided: [],
  outcome,
  ...progress,
});

const answer = (status: number, reason: string, location?: string): Outcome => ({
  kind: "answer",
  status,
  reason,
  location,
});

function routeOutcome(route: EffectiveRoute, headers: Headers): Outcome {
  const { action } = route;
  if (action.kind === "redirect") return answer(action.status, "the route redirects", locationOf(route, headers));
  if (action.kind === "respond") return answer(action.status, "the route has a direct response");
  if (action.kind === "unknown") return action;
  return { ...action, path: upstreamPath(route, headers), host: upstreamHost(route, headers) };
}

/** Envoy ignores a request to upgrade to h2c. The route's setting comes before the connection manager's. */
function refusesUpgrade(headers: Headers, manager: JsonObject, route: EffectiveRoute | undefined): boolean {
  const asked = /\bupgrade\b/i.test(headers.get("connection") ?? "") ? headers.get("upgrade") : undefined;
  const type = (headers.get(":method") === "CONNECT" ? "connect" : asked)?.toLowerCase();
  if (!type || type === "h2c" || !route) return false;
  const setting = [...objectsAt(route.node.route, "upgrade_configs"), ...objectsAt(manager, "upgrade_configs")].find(
    (each) => stringAt(each, "upgrade_type")?.toLowerCase() === type,
  );
  return !setting || setting.enabled === false;
}

function throughFilters(
  all: readonly RunningFilter[],
  headers: Headers,
  outcome: Outcome,
  progress: Progress,
): Passage {
  const { entry, route } = progress;
  const [filters, undecided] = [[] as RunningFilter[], [] as string[]];
  const protections = [...(entry?.protections ?? [])];
  for (const filter of all.map((each) => withRuleFor(each, headers))) {
    filters.push(filter);
    const step = stepOf(filter, headers, route);
    const protection = protectionBy(filter, route?.node ?? {}, route?.scope.host ?? {});
    if (protection && !bypassesJwt(filter, headers)) protections.push(protection);
    if (step.kind === "passes") continue;
    const reason = `filter ${quoted(filter.name)} ${step.reason}`;
    if (step.kind === "undecided") undecided.push(reason);
    else return { filters, protections, undecided, outcome: answer(step.status, reason), ...progress };
  }
  return { filters, protections, undecided, outcome, ...progress };
}

function routeRequest(seen: Headers, table: JsonObject, entry: Entry, schema: Schema): Passage {
  const headers = seen.withInternalInDoubt(table);
  const path = headers.get(":path") ?? "";
  const host = hostFor(table, headers);
  const scope = host && scopeOf(entry, table, host, schema);
  const progress = { listener: entry.listener, entry, path, scope };
  const unrouted = (outcome: Outcome): Passage =>
    throughFilters(defaultFiltersOf(entry, schema), headers, outcome, progress);
  const unknown = (reason: string): Passage => endsWith({ kind: "unknown", reason }, progress);
  if (table.vhds) return unknown("the virtual hosts come from another server");
  if (!host || !scope) return unrouted(answer(404, "no virtual host has that name"));
  if (host.require_tls && headers.get("x-forwarded-proto") !== "https")
    return host.require_tls === "ALL"
      ? unrouted(answer(301, "the virtual host requires TLS", `https://${headers.get(":authority")}${path}`))
      : unknown("the virtual host redirects to HTTPS unless the client's address is internal");
  if (host.matcher) return unknown("a matcher tree chooses the route");

  const found = routeFor(routesOf(host), pathToMatch(path, table, schema), headers);
  if (!found) return unrouted(answer(404, "no route matches"));
  if (!found.isCertain)
    return unknown(
      `whether route ${quoted(stringAt(found.route, "name") ?? "")} matches depends on more than the request`,
    );
  const route = effectiveRoute(scope, found.route, schema);
  if (refusesUpgrade(headers, entry.manager?.node ?? {}, route))
    return endsWith(answer(403, "the route does not allow that upgrade"), { route, ...progress });
  return throughFilters(route.filters, headers, routeOutcome(route, headers), { route, ...progress });
}

/** From one filter chain on. The route tables are those of `config`, which need not hold the chain's listener. */
export function followFrom(entry: Entry, request: Request, config: Snapshot, schema: Schema): Passage {
  const progress = { listener: entry.listener, entry };
  const { manager, tls } = entry;
  if (tls ? !usesTls(request) : manager && usesTls(request)) {
    const reason = `the filter chain ${tls ? "expects" : "does not speak"} TLS`;
    return { ...endsWith({ kind: "closed", reason }, progress), protections: [] };
  }
  if (!manager) return endsWith(streamRoute(entry).action as Outcome, { route: streamRoute(entry), ...progress });
  if (!isHttp(request))
    return endsWith({ kind: "unknown", reason: "the port serves HTTP, so an HTTP request decides" }, progress);
  if (hasUnderscore(request) && underscoreAction(manager.node) === "REJECT_REQUEST")
    return endsWith(answer(400, "a header's name has an underscore"), progress);

  const normal = normalisePath(request.path, manager.node, schema);
  if (normal.kind === "reject") return endsWith(answer(400, normal.reason), progress);
  const headers = headersSeen(request, normal.path, entry, schema);
  if (normal.kind === "redirect") {
    const reason = "the path has an escaped slash";
    return endsWith(isGrpc(headers) ? answer(400, reason) : answer(307, reason, normal.path), progress);
  }
  const table = routeTableOf(manager, config);
  if (table) return routeRequest(headers, table, entry, schema);
  const reason = manager.node.scoped_routes ? "scoped routes choose the route table" : "the route table is not known";
  return endsWith({ kind: "unknown", reason }, progress);
}

/** How specifically a config serves a request. A URL does not say which gateway its name resolves to, so the best fit is taken. */
export const fitOf = ({ listener, scope, route }: Passage): number =>
  (listener ? 1 : 0) + (route ? 2 : 0) + (scope && !scope.domains.includes("*") ? 4 : 0);

export const needsProxyHeader = ({ settings }: Entry): boolean =>
  objectsAt(settings, "listener_filters").some(
    ({ typed_config: config }) =>
      payloadType(config).endsWith(".ProxyProtocol") &&
      (config as JsonObject).allow_requests_without_proxy_protocol !== true,
  );

/** What Envoy does with a request on a new connection, or with `entries` on one that those accepted. */
export function follow(
  request: Request,
  config: Snapshot,
  schema: Schema,
  entries: readonly Entry[] = entriesOf(config, schema),
): Passage {
  const onPort = entriesOnPort(entries, request);
  const selection = selectChain(onPort, request);
  const listener = onPort[0]?.listener;
  if ("closed" in selection) return endsWith({ kind: "closed", reason: selection.closed }, { listener });
  if ("unknown" in selection) return endsWith({ kind: "unknown", reason: selection.unknown }, { listener });
  const passage = followFrom(selection.entry, request, config, schema);
  if (!needsProxyHeader(selection.entry)) return passage;
  const reason = "the listener closes a connection that does not start with a PROXY protocol header";
  return { ...passage, undecided: [reason, ...passage.undecided] };
}
