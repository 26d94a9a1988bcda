import { isObject, objectAt, stringAt, without } from "../../lib/json.js";
import type { Json, JsonObject, Path } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { bodyOf } from "../../traffic/table/filters.js";
import { isUdpListener, trafficListenerNames } from "../../traffic/walk.js";
import { payloadType } from "../../xds/payload.js";
import { typeUrl } from "../../xds/resource.js";
import { runtimeOf, withLocalCluster } from "../export/layout.js";
import { stubbed } from "./backends.js";
import { inlineText, type Credentials } from "./credentials.js";
import type { Subject } from "./probe.js";

/** No Gateway can have this port, which a proxy's pod keeps for itself. 19000 is the twin's where they share a container. */
export const admin = { host: "127.0.0.1", port: 19002 };

/** Set on the answer of a filter that stands in for one that cannot run, to the family of that one. */
export const unrunHeader = "x-patchwarden-cannot-run";

/** These need a module, a database, DNS or a service whose answers a stub cannot know. */
const unrunnable =
  /^envoy\.extensions\.filters\.http\.(wasm|dynamic_modules|golang|geoip|dynamic_forward_proxy|ext_proc)\./;

/** Only the requests that would meet the filter meet this, so the others can still be tested. */
const refusing = (family: string): JsonObject => ({
  "@type": typeUrl("envoy.extensions.filters.http.lua.v3.Lua"),
  default_source_code: {
    inline_string: `function envoy_on_request(h) h:respond({[":status"] = "501", ["${unrunHeader}"] = "${family}"}, "") end`,
  },
});

function withoutUnrunnable(node: JsonObject, path: Path, subject: Subject): JsonObject {
  if (path.at(-2) === "http_filters") {
    const discovery = objectAt(node, "config_discovery");
    // Envoy Gateway serves no filter config, so over ADS the default stays in force.
    const standing = objectAt(discovery, "config_source", "ads") && objectAt(discovery, "default_config");
    if (discovery) {
      const typed_config = standing ?? refusing("discovered");
      return withoutUnrunnable({ ...without(node, "config_discovery"), typed_config }, path, subject);
    }
    const family = unrunnable.exec(payloadType(node.typed_config))?.[1];
    return family ? { ...node, typed_config: refusing(family) } : node;
  }
  if (path.at(-2) !== "typed_per_filter_config") return node;
  if (![node, node.config].some((any) => unrunnable.test(payloadType(any)))) return node;
  const isOff = node.disabled === true || bodyOf(objectAt(node, "config") ?? node, subject.schema).disabled === true;
  return { "@type": typeUrl("envoy.config.route.v3.FilterConfig"), ...(isOff ? { disabled: true } : { config: {} }) };
}

function parsed(text: string | undefined): Json | undefined {
  try {
    return text === undefined ? {} : (JSON.parse(text) as Json);
  } catch {
    return undefined;
  }
}

function withStandIns(node: JsonObject, path: Path, credentials: Credentials): JsonObject {
  if (path.at(-2) === "tls_certificates") return credentials.certificate;
  if (node.trusted_ca ?? node.crl) return credentials.trusting(node);
  if (path.at(-1) === "text_format_source" && path.includes("access_log")) return { inline_string: "-" };
  if (payloadType(node).endsWith(".FileAccessLog") && node.path) return { ...node, path: "/dev/null" };
  const keys = path.at(-1) === "local_jwks" ? parsed(inlineText(node)) : undefined;
  return keys === undefined ? node : { inline_string: credentials.keySet(keys) };
}

/** The config as one static bootstrap, with stubs for its backends and stand-ins for its certificates and keys. */
export function bootstrapFor(subject: Subject, credentials: Credentials, stubPort: number): JsonObject {
  const { config } = subject;
  const secrets = new Map<string, JsonObject>();

  function rewrite(node: JsonObject, path: Path): JsonObject {
    const name = stringAt(node, "name");
    if (name !== undefined && node.sds_config) {
      secrets.set(name, { name, ...credentials.secret(path, config.get("Secret", name)) });
      return { name };
    }
    const table = config.get("RouteConfiguration", stringAt(node, "rds", "route_config_name") ?? "");
    // A served table may name a cluster that is missing, and answers 503 there. An inline one must be told to.
    if (table && node.rds)
      return { ...without(node, "rds"), route_config: { validate_clusters: false, ...mapObjects(table, rewrite) } };
    return withStandIns(withoutUnrunnable(node, path, subject), path, credentials);
  }

  const listeners = servedListeners(subject).map((listener) => mapObjects(listener, rewrite));
  const clusters = stubbed(subject)
    .clusters(stubPort)
    .map((cluster) => mapObjects(cluster, rewrite));
  return {
    node: { id: "patchwarden-test", cluster: "patchwarden-test" },
    admin: { address: { socket_address: { address: admin.host, port_value: admin.port } } },
    layered_runtime: runtimeOf(subject.bootstrap),
    ...withLocalCluster({ listeners, clusters, secrets: [...secrets.values()] }, subject.bootstrap),
  };
}

export const servedListeners = ({ config }: Subject): JsonObject[] =>
  trafficListenerNames(config)
    .map((name) => config.get("Listener", name))
    .filter(isObject)
    .filter((listener) => !isUdpListener(listener));
