import { stringAt, valueAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { passesOn } from "../../traffic/compare/protections.js";
import { credentialKinds } from "../../traffic/table/protections.js";
import { matchText } from "../../traffic/table/text.js";
import type { EffectiveRoute, Entry } from "../../traffic/table/types.js";
import { durationNanos } from "../../xds/duration.js";
import type { Schema } from "../../xds/schema.js";
import { leastTlsVersion, tlsVersionOf } from "../../xds/tls-version.js";
import { bool, double, duration, int, listOf, recordOf, string, strings, typeOfMessage, type Type } from "./types.js";
import { durationValue } from "./values.js";

/* The table of effective routes, as CEL sees it. */

export const chainType = (): Type =>
  recordOf({
    ...strings("listener", "protocol"),
    port: int,
    serverNames: listOf(string),
    terminatesTls: bool,
    minTlsVersion: double,
  });

export const chainView = memoised(({ listener, protocol, port, serverNames, tls }: Entry): JsonObject => ({
  listener,
  protocol,
  port,
  serverNames,
  terminatesTls: tls !== undefined,
  minTlsVersion: tls ? tlsVersionOf(valueAt(tls, "common_tls_context", "tls_params", leastTlsVersion)) : 0,
}));

export const routeType = (schema: Schema): Type =>
  recordOf({
    ...strings("kind", "namespace", "name", "path"),
    hosts: listOf(string),
    chain: chainType(),
    forwards: bool,
    clusters: listOf(string),
    authenticated: bool,
    protections: listOf(string),
    filters: listOf(string),
    timeout: duration,
    xds: typeOfMessage(schema.message("envoy.config.route.v3.Route")),
  });

const second = 1_000_000_000n;
const envoysTimeout = 15n * second;
/** Longer than any limit, and within the range of CEL's durations. */
const forever = 100n * 365n * 86_400n * second;

/** A timeout of zero is none. */
function timeoutOf({ node: { route: action } }: EffectiveRoute): bigint {
  if (!action) return 0n;
  const ofStream = durationNanos(valueAt(action, "max_stream_duration", "max_stream_duration"));
  // With this, the client's grpc-timeout header replaces the route's timeout.
  const ofGrpc = durationNanos(action.max_grpc_timeout);
  const own = [durationNanos(action.timeout) ?? envoysTimeout, ...(ofGrpc === undefined ? [] : [ofGrpc])];
  const longest = own.map((nanos) => nanos || forever).reduce((a, b) => (a > b ? a : b));
  return [longest, ofStream || forever, forever].reduce((a, b) => (a < b ? a : b));
}

const authenticating = [...credentialKinds, "ext-auth", "client-certificate"];

/** A protection that some requests get past counts as none. */
export const routeView = memoised((route: EffectiveRoute): JsonObject => {
  const { owner, scope, match, action, filters, node } = route;
  const protections = [...new Set(route.protections.flatMap(({ kind, gaps }) => (gaps.length === 0 ? kind : [])))];
  return {
    kind: owner?.kind ?? "",
    namespace: owner?.namespace ?? "",
    name: owner?.name ?? stringAt(node, "name") ?? "",
    path: matchText(match),
    hosts: scope.domains,
    chain: chainView(scope.entry),
    forwards: passesOn(route),
    clusters: action.kind === "forward" ? action.targets.map(({ cluster }) => cluster) : [],
    authenticated: protections.some((kind) => authenticating.includes(kind)),
    protections,
    filters: filters.map(({ name }) => name),
    timeout: durationValue(timeoutOf(route)),
    xds: node,
  };
});
