import { blame } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { Redactor, type Spot } from "../findings/redactor.js";
import { defineCodes, type Code } from "../lib/code.js";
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
import { managerType, routesOf } from "../traffic/walk.js";
import { addressOf, resolve } from "../xds/address.js";
import { adminPort } from "../xds/bootstrap.js";
import { walk } from "../xds/walk.js";
import type { Check, Report } from "./check.js";
import type { Simulated } from "./impact.js";

const codes = defineCodes({
  PW306: {
    severity: "warning",
    category: "reference",
    title: "Service no longer reaches the listener",
    detail: "The listener's port or address changes, and Envoy Gateway's Service does not follow.",
  },
  PW307: {
    severity: "warning",
    category: "reference",
    title: "traffic reaches Envoy's admin port",
    detail: "The admin interface has no authentication.",
  },
  PW405: {
    severity: "warning",
    category: "conflict",
    title: "field is overridden by another",
    detail: "Envoy accepts the field and does not read it.",
  },
  PW406: {
    severity: "warning",
    category: "conflict",
    title: "route can never match",
    detail: "An earlier route takes all of its requests.",
  },
  PW407: {
    severity: "warning",
    category: "conflict",
    title: "no filter is left to serve",
    detail: "A filter chain or connection manager with no filters loads, and answers nothing.",
  },
});

/** One message of a resource that the change alters. */
interface Element {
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
const isPatchedIn = ({ node, previous, unpatched }: Element, ...path: Path): boolean =>
  !equal(valueAt(node, ...path), valueAt(previous, ...path)) &&
  !equal(valueAt(node, ...path), valueAt(unpatched(), ...path));

/** Whether a patch gives this field, and `winner` is new beside it. */
const isNewlyOverridden = ({ node, previous, unpatched }: Element, field: string, winner: Path): boolean =>
  previous !== undefined &&
  valueAt(previous, ...winner) === undefined &&
  !equal(node[field], child(unpatched(), field));

/** Fields that Envoy does not read once `winner` is set. */
const overridden =
  (winner: Path, ...losers: string[]) =>
  (element: Element): Harm[] =>
    valueAt(element.node, ...winner) === undefined
      ? []
      : losers
          .filter(
            (field) =>
              field in element.node && (isPatchedIn(element, field) || isNewlyOverridden(element, field, winner)),
          )
          .map((field) => ({
            code: codes.PW405,
            at: [field],
            cause: `Envoy ignores ${field} because ${winner[0]} is set`,
            fix: `make the setting in ${winner.join("/")} instead`,
          }));

const isLocal = (host: string | undefined): boolean => /^(127\.|localhost$|::1$|::ffff:127\.)/i.test(host ?? "");

function unreachableListener(element: Element): Harm[] {
  const socket = ["address", "socket_address"];
  const [now, native] = [objectAt(element.node, ...socket), objectAt(element.unpatched(), ...socket)];
  if (!native || !isPatchedIn(element, "address")) return [];
  const port = numberAt(native, "port_value");
  if (listAt(element.node, "additional_addresses").some((other) => equal(objectAt(other, ...socket), native)))
    return [];
  if (numberAt(now, "port_value") !== port) {
    return [
      {
        code: codes.PW306,
        at: ["address"],
        cause: `the proxy's Service still sends traffic to port ${port}, where nothing would listen`,
        fix: "change the port in the Gateway",
      },
    ];
  }
  if (!isLocal(stringAt(now, "address")) || isLocal(stringAt(native, "address"))) return [];
  return [
    {
      code: codes.PW306,
      at: ["address"],
      cause: "the proxy's Service cannot reach a loopback address",
      fix: `keep the address ${shown(native.address)}`,
    },
  ];
}

function adminEndpoint({ node, previous, simulation }: Element): Harm[] {
  const socket = objectAt(node, "address", "socket_address");
  const host = stringAt(socket, "address");
  if (numberAt(socket, "port_value") !== adminPort(simulation.bootstrap) || equal(node.address, previous?.address))
    return [];
  if (!isLocal(host) && host !== "0.0.0.0" && host !== "::") return [];
  return [
    {
      code: codes.PW307,
      at: ["address"],
      cause: "this is Envoy's own admin port, so whoever reaches the cluster can read the config and stop the proxy",
      fix: "point it at a real backend",
    },
  ];
}

const adminRoute = (element: Element): Harm[] =>
  element.node.cluster === "prometheus_stats" && isPatchedIn(element, "cluster")
    ? [
        {
          code: codes.PW307,
          at: ["cluster"],
          cause: "the cluster prometheus_stats is Envoy's own admin port",
          fix: "route to a real backend",
        },
      ]
    : [];

const unboundListener = (element: Element): Harm[] =>
  element.node.bind_to_port === false && element.unpatched() && isPatchedIn(element, "bind_to_port")
    ? [
        {
          code: codes.PW306,
          at: ["bind_to_port"],
          cause: "the proxy's Service cannot reach a listener that does not bind",
          fix: "remove bind_to_port",
        },
      ]
    : [];

const emptied =
  (field: string, result: string) =>
  (element: Element): Harm[] =>
    field in element.node ||
    (element.previous && !(field in element.previous)) ||
    (element.unpatched() && !child(element.unpatched(), field)) ||
    element.node === element.unpatched()
      ? []
      : [
          {
            code: codes.PW407,
            at: [],
            cause: `it has no ${field}, so ${result}`,
            fix: "keep at least the terminal filter",
          },
        ];

function shadowedRoutes({ node, previous, unpatched, spot, redactor }: Element): Harm[] {
  if (!matchesDiffer(routesOf(node), routesOf(previous))) return [];
  const [first, ...more] = freshShadows(node, [previous, unpatched()]);
  if (!first) return [];
  const name = (index: number): string =>
    (routesOf(node)[index]?.name ? redactor.element(spot("routes", index)) : undefined) ??
    `the route at position ${index}`;
  const others = more.length > 0 ? `; ${counted(more.length, "more route")} cannot be reached either` : "";
  return [
    {
      code: codes.PW406,
      at: ["routes", first.earlier],
      cause: `${name(first.earlier)} comes first and takes every request for ${name(first.later)}${others}`,
      fix: "put the narrower match first",
    },
  ];
}

const httpOptions = ["typed_extension_protocol_options", "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"];

const harms: Readonly<Record<string, readonly ((element: Element) => Harm[])[]>> = {
  "envoy.config.listener.v3.Listener": [unreachableListener, unboundListener],
  "envoy.config.listener.v3.FilterChain": [emptied("filters", "its connections are closed at once")],
  [managerType]: [emptied("http_filters", "no request is ever answered")],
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
function harmfulConfig({ simulation, redactor }: Simulated): Report[] {
  const { changes, after, schema, budget } = simulation;
  const reports: Report[] = [];
  for (const { type, name, before, after: resource } of changes) {
    const base = after.base.get(type, name);
    if (!resource || resource === base) continue;
    walk(resource, schema.resource(type), { schema, budget, previous: before }, ({ node, message, path, previous }) => {
      for (const find of harms[message.typeName] ?? []) {
        const spot = (...inner: Path): Spot => ({ type, name, address: addressOf(resource, [...path, ...inner]) });
        const unpatched = (): Json | undefined => resolve(base, spot().address);
        for (const { code, at, cause, fix } of find({ node, previous, unpatched, spot, simulation, redactor })) {
          reports.push({
            code,
            ...blame(spot(...at), simulation),
            cause: `${redactor.spot(spot(...at))}: ${cause}`,
            fix,
          });
        }
      }
      return reports.length < 20;
    });
  }
  return reports;
}

export const harmCheck: Check = { codes, restsOn: wholeConfig, simulated: harmfulConfig };
