import { objectAt, objectsAt, stringsAt, without, type JsonObject } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { payloadType } from "../../xds/payload.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { boundPort, chainsOf, isUdpListener, listenerName, managersOf, networkFiltersOf } from "../walk.js";
import { trafficListenerNames, type Chain, type Manager } from "../walk.js";
import { bodyOf } from "./filters.js";
import { enforcesRbac, protectionsOfTls } from "./protections.js";
import type { Entry, Protection } from "./types.js";

type OfListener = Pick<Entry, "listener" | "port" | "transport" | "settings">;

function tlsOf({ node }: Chain, schema: Schema): JsonObject | undefined {
  const any = objectAt(node, "transport_socket", "typed_config");
  const type = payloadType(any);
  if (type.endsWith(".QuicDownstreamTransport")) return objectAt(bodyOf(any, schema), "downstream_tls_context") ?? {};
  return type.endsWith(".DownstreamTlsContext") ? bodyOf(any, schema) : undefined;
}

function protectionsBy(family: string | undefined, config: JsonObject): Protection[] {
  if (family === "rbac") return enforcesRbac(config) ? [{ kind: "rbac", gaps: [] }] : [];
  if (family === "ext_authz") return [{ kind: "ext-auth", gaps: config.failure_mode_allow ? ["fails-open"] : [] }];
  return family === "local_ratelimit" ? [{ kind: "local-rate-limit", gaps: [] }] : [];
}

function entryOf(shared: OfListener, chain: Chain, manager: Manager | undefined, schema: Schema): Entry {
  const tls = tlsOf(chain, schema);
  const serverNames = chain.isDefault ? [] : stringsAt(chain.node, "filter_chain_match", "server_names");
  const filters = networkFiltersOf(chain).map(({ node: { typed_config: any } }) => ({
    family: /^envoy\.extensions\.filters\.network\.(\w+)\./.exec(payloadType(any))?.[1],
    config: bodyOf(any, schema),
  }));
  return {
    chain,
    protocol: manager ? (tls ? "HTTPS" : "HTTP") : tls || serverNames.length > 0 ? "TLS" : "TCP",
    serverNames,
    tls,
    manager: manager && { ...manager, node: bodyOf(manager.typedConfig, schema) },
    proxy: filters.find(({ family }) => family === "tcp_proxy")?.config,
    protections: [
      ...(tls ? protectionsOfTls(tls) : []),
      ...filters.flatMap(({ family, config }) => protectionsBy(family, config)),
    ],
    ...shared,
  };
}

/** The default chain comes first. A listener with no port, such as an internal one, has none. */
export const entriesOfListener = memoisedWith((listener: JsonObject, schema: Schema): readonly Entry[] => {
  const bound = boundPort(listener);
  if (bound === undefined) return [];
  const shared: OfListener = {
    listener: listenerName(listener),
    port: bound > 10_000 && bound < 11_024 ? bound - 10_000 : bound,
    transport: isUdpListener(listener) ? "udp" : "tcp",
    settings: without(listener, "filter_chains", "default_filter_chain"),
  };
  const udp = objectsAt(listener, "listener_filters")
    .map((filter) => objectAt(filter, "typed_config"))
    .find((any) => payloadType(any).endsWith(".UdpProxyConfig"));
  if (udp) return [{ protocol: "UDP", serverNames: [], proxy: bodyOf(udp, schema), protections: [], ...shared }];
  const managers = new Map(managersOf(listener).map((manager) => [manager.chain.node, manager]));
  return chainsOf(listener).map((chain) => entryOf(shared, chain, managers.get(chain.node), schema));
});

export const entriesOf = (config: Snapshot, schema: Schema): Entry[] =>
  trafficListenerNames(config).flatMap((name) => entriesOfListener(config.get("Listener", name) ?? {}, schema));
