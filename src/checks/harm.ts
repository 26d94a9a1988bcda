import { blame } from "../findings/blame.js";
import type { Code } from "../findings/catalogue/index.js";
import type { Finding } from "../findings/finding.js";
import type { Spot, Redactor } from "../findings/redactor.js";
import {
  child,
  equal,
  listAt,
  numberAt,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from "../lib/json.js";
import { counted, shown } from "../lib/text.js";
import type { Simulation } from "../patch/simulation.js";
import { freshShadows, matchesDiffer } from "../traffic/shadowing.js";
import { addressOf, resolve } from "../xds/address.js";
import { adminPort } from "../xds/bootstrap.js";
import { walk } from "../xds/walk.js";

interface Scene {
  readonly node: JsonObject;
  /** The same element before the change, and as Envoy Gateway makes it. */
  readonly previous: JsonObject | undefined;
  readonly unpatched: () => Json | undefined;
  readonly spot: (...path: Path) => Spot;
  readonly simulation: Simulation;
  readonly redactor: Redactor;
}

interface Harm {
  readonly code: Code;
  readonly at: Path;
  readonly cause: string;
  readonly fix: string;
}

/** Whether a patch, rather than Envoy Gateway, newly gives this value. */
const isPatchedIn = ({ node, previous, unpatched }: Scene, ...path: Path): boolean =>
  !equal(valueAt(node, ...path), valueAt(previous, ...path)) &&
  !equal(valueAt(node, ...path), valueAt(unpatched(), ...path));

/** Fields that Envoy does not read once `winner` is set. */
const overridden =
  (winner: Path, ...losers: string[]) =>
  (scene: Scene): Harm[] =>
    valueAt(scene.node, ...winner) === undefined
      ? []
      : losers
          .filter((field) => field in scene.node && isPatchedIn(scene, field))
          .map((field) => ({
            code: "PW405",
            at: [field],
            cause: `Envoy ignores ${field} because ${winner[0]} is set`,
            fix: `make the setting in ${winner.join("/")} instead`,
          }));

const isLocal = (host: string | undefined): boolean => /^(127\.|localhost$|::1$|::ffff:127\.)/i.test(host ?? "");

function unreachableListener(scene: Scene): Harm[] {
  const socket = ["address", "socket_address"];
  const [now, native] = [objectAt(scene.node, ...socket), objectAt(scene.unpatched(), ...socket)];
  if (!native || !isPatchedIn(scene, "address")) return [];
  const port = numberAt(native, "port_value");
  if (listAt(scene.node, "additional_addresses").some((other) => equal(objectAt(other, ...socket), native))) return [];
  if (numberAt(now, "port_value") !== port) {
    return [
      {
        code: "PW306",
        at: ["address"],
        cause: `the proxy's Service still sends traffic to port ${port}, where nothing would listen`,
        fix: "change the port in the Gateway",
      },
    ];
  }
  if (!isLocal(stringAt(now, "address")) || isLocal(stringAt(native, "address"))) return [];
  return [
    {
      code: "PW306",
      at: ["address"],
      cause: "the proxy's Service cannot reach a loopback address",
      fix: `keep the address ${shown(native.address)}`,
    },
  ];
}

function adminEndpoint({ node, previous, simulation }: Scene): Harm[] {
  const socket = objectAt(node, "address", "socket_address");
  const host = stringAt(socket, "address");
  if (numberAt(socket, "port_value") !== adminPort(simulation.bootstrap) || equal(node.address, previous?.address))
    return [];
  if (!isLocal(host) && host !== "0.0.0.0" && host !== "::") return [];
  return [
    {
      code: "PW307",
      at: ["address"],
      cause: "this is Envoy's own admin port, so whoever reaches the cluster can read the config and stop the proxy",
      fix: "point it at a real backend",
    },
  ];
}

const adminRoute = (scene: Scene): Harm[] =>
  scene.node.cluster === "prometheus_stats" && isPatchedIn(scene, "cluster")
    ? [
        {
          code: "PW307",
          at: ["cluster"],
          cause: "the cluster prometheus_stats is Envoy's own admin port",
          fix: "route to a real backend",
        },
      ]
    : [];

const unboundListener = (scene: Scene): Harm[] =>
  scene.node.bind_to_port === false && scene.unpatched() && isPatchedIn(scene, "bind_to_port")
    ? [
        {
          code: "PW306",
          at: ["bind_to_port"],
          cause: "the proxy's Service cannot reach a listener that does not bind",
          fix: "remove bind_to_port",
        },
      ]
    : [];

const emptied =
  (field: string, result: string) =>
  (scene: Scene): Harm[] =>
    field in scene.node ||
    (scene.previous && !(field in scene.previous)) ||
    (scene.unpatched() && !child(scene.unpatched(), field)) ||
    scene.node === scene.unpatched()
      ? []
      : [
          {
            code: "PW407",
            at: [],
            cause: `it has no ${field}, so ${result}`,
            fix: "keep at least the terminal filter",
          },
        ];

function shadowedRoutes({ node, previous, unpatched, spot, redactor }: Scene): Harm[] {
  if (!matchesDiffer(listAt(node, "routes"), listAt(previous, "routes"))) return [];
  const [first, ...more] = freshShadows(node, [previous, unpatched()]);
  if (!first) return [];
  const name = (index: number): string =>
    (stringAt(node, "routes", index, "name") ? redactor.element(spot("routes", index)) : undefined) ??
    `the route at position ${index}`;
  const others = more.length > 0 ? `; ${counted(more.length, "more route")} cannot be reached either` : "";
  return [
    {
      code: "PW406",
      at: ["routes", first.earlier],
      cause: `${name(first.earlier)} comes first and takes every request for ${name(first.later)}${others}`,
      fix: "put the narrower match first",
    },
  ];
}

const httpOptions = ["typed_extension_protocol_options", "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"];

const harms: Readonly<Record<string, readonly ((scene: Scene) => Harm[])[]>> = {
  "envoy.config.listener.v3.Listener": [unreachableListener, unboundListener],
  "envoy.config.listener.v3.FilterChain": [emptied("filters", "its connections are closed at once")],
  "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager": [
    emptied("http_filters", "no request is ever answered"),
  ],
  "envoy.config.route.v3.VirtualHost": [shadowedRoutes],
  "envoy.config.route.v3.RouteAction": [adminRoute, overridden(["retry_policy_typed_config"], "retry_policy")],
  "envoy.config.endpoint.v3.Endpoint": [adminEndpoint],
  "envoy.config.cluster.v3.Cluster": [
    overridden(
      ["load_balancing_policy"],
      "lb_policy",
      "ring_hash_lb_config",
      "maglev_lb_config",
      "least_request_lb_config",
      "round_robin_lb_config",
    ),
    overridden(
      httpOptions,
      "http_protocol_options",
      "http2_protocol_options",
      "common_http_protocol_options",
      "upstream_http_protocol_options",
      "protocol_selection",
    ),
    overridden(
      ["cluster_type", "typed_config"],
      "dns_refresh_rate",
      "dns_failure_refresh_rate",
      "respect_dns_ttl",
      "dns_jitter",
      "dns_lookup_family",
    ),
    overridden(["eds_cluster_config"], "load_assignment"),
  ],
};

/** Config that Envoy loads, and that then does harm or nothing. */
export function checkHarm(simulation: Simulation, redactor: Redactor): Finding[] {
  const { changes, after, schema, budget } = simulation;
  const findings: Finding[] = [];
  for (const { type, name, before, after: resource } of changes) {
    const base = after.base.get(type, name);
    if (!resource || resource === base) continue;
    walk(resource, schema.resource(type), { schema, budget, previous: before }, ({ node, message, path, previous }) => {
      for (const find of harms[message.typeName] ?? []) {
        const spot = (...inner: Path): Spot => ({ type, name, address: addressOf(resource, [...path, ...inner]) });
        const unpatched = (): Json | undefined => resolve(base, spot().address);
        for (const { code, at, cause, fix } of find({ node, previous, unpatched, spot, simulation, redactor })) {
          findings.push({
            code,
            ...blame(spot(...at), simulation),
            cause: `${redactor.spot(spot(...at))}: ${cause}`,
            fix,
          });
        }
      }
      return findings.length < 20;
    });
  }
  return findings;
}
