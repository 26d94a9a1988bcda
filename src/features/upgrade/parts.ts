import { httpFiltersOf as filterNamesOf, referencesOf } from "../../envoy/references.js";
import { canonicalText, objectAt, without, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { quoted } from "../../lib/text.js";
import type { Replay } from "../../patch/replay.js";
import { hostDefaults } from "../../traffic/compare/settings.js";
import {
  boundPort,
  chainsOf,
  hostsOf,
  httpFiltersOf,
  isUdpListener,
  listenerName,
  managersOf,
  networkFiltersOf,
  routesOf,
  routeTableOf,
  type Chain,
  type Manager,
  type Route,
  type VirtualHost,
} from "../../traffic/walk.js";
import { resourceName, resourceTypes } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { runningFilters } from "./running-filters.js";

/** A piece of config that requests meet, without the parts inside it. */
export interface Part {
  /** Such as `route "httproute/shop/cart/rule/0/match/0/*"`. */
  readonly label: string;
  readonly settings: JsonObject;
  /** For a route's filters: those that a route with no settings of its own would get. */
  readonly inherited?: JsonObject;
}

/** By keys that stay the same when Envoy Gateway names things differently: ports, matches and domains. */
export type Parts = ReadonlyMap<string, Part>;

type Entries = Generator<[key: string, part: Part]>;

function routeSettings(route: Route, host: VirtualHost, previous: Route | undefined): JsonObject {
  const defaults = Object.fromEntries(Object.entries(host).filter(([field]) => hostDefaults.includes(field)));
  return {
    ...without(route, "typed_per_filter_config"),
    ...(route.route && { route: { ...defaults, ...route.route } }),
    "preceding route": previous?.name ?? "none",
  };
}

const hostsByName = memoised((table: JsonObject) => new Map(hostsOf(table).map((host) => [host.name, host])));

/** Takes apart the configs that one replay goes through. Keys come from its base, so that no patch changes one. */
export class PartFinder {
  readonly #referenced: ReadonlySet<string>;

  constructor(
    private readonly replay: Replay,
    private readonly schema: Schema,
  ) {
    const references = resourceTypes.flatMap((type) =>
      replay.config.all(type).flatMap((resource) => referencesOf(type, resource, schema)),
    );
    this.#referenced = new Set(references.map(({ to, name }) => `${to} ${quoted(name)}`));
  }

  /** What nothing leads to is left out. */
  partsOf(config: Snapshot): Parts {
    const parts = new Map(config.all("Listener").flatMap((listener) => [...this.#listenerParts(listener, config)]));
    for (const type of ["Cluster", "ClusterLoadAssignment", "Secret"] as const) {
      for (const settings of config.all(type)) {
        const name = resourceName(type, settings);
        const label = `${type} ${quoted(name)}`;
        if (this.#referenced.has(label)) parts.set(`${type} ${name}`, { label, settings });
      }
    }
    return parts;
  }

  *#listenerParts(listener: JsonObject, config: Snapshot): Entries {
    const label = `Listener ${quoted(listenerName(listener))}`;
    const native = this.replay.base.get("Listener", listenerName(listener));
    const port = boundPort(native);
    const key = native && port !== undefined ? `${isUdpListener(native) ? "udp" : "tcp"} ${port}` : label;
    yield [key, { label, settings: without(listener, "filter_chains", "default_filter_chain") }];

    const [managers, nativeChains] = [managersOf(listener), chainsOf(native)];
    for (const chain of chainsOf(listener)) {
      const original = nativeChains.find(({ node }) => node.name === chain.node.name) ?? chain;
      const chainKey = `${key} ${original.isDefault || canonicalText(original.node.filter_chain_match ?? {})}`;
      const manager = managers.find((each) => each.chain.node === chain.node);
      yield [
        chainKey,
        { label: `filter chain ${quoted(chain.node.name ?? "")}`, settings: chainSettings(chain, manager) },
      ];
      if (manager) yield* this.#tableParts(chainKey, manager, config, filterNamesOf(native, this.schema));
    }
  }

  *#tableParts(key: string, manager: Manager, config: Snapshot, nativeFilters: ReadonlySet<string>): Entries {
    const table = routeTableOf(manager, config);
    if (!table) return;
    const name = resourceName("RouteConfiguration", table);
    const settings = without(table, "virtual_hosts", "typed_per_filter_config");
    yield [`${key} table`, { label: `RouteConfiguration ${quoted(name)}`, settings }];

    const filters = httpFiltersOf(manager).map(({ node }) => node);
    const nativeHosts = hostsByName(this.replay.base.get("RouteConfiguration", name) ?? table);
    for (const host of hostsOf(table)) {
      const hostKey = `${key} host ${(nativeHosts.get(host.name) ?? host).domains?.join()}`;
      const settings = without(host, "routes", "typed_per_filter_config", ...hostDefaults);
      yield [hostKey, { label: `virtual host ${quoted(host.name ?? "")}`, settings }];

      const inherited = runningFilters(filters, [host, table], nativeFilters, this.schema);
      const routes = routesOf(host);
      for (const [index, route] of routes.entries()) {
        const id = route.name ?? canonicalText(route.match ?? {});
        const label = `route ${quoted(id)}`;
        const own =
          objectAt(route, "typed_per_filter_config") &&
          runningFilters(filters, [route, host, table], nativeFilters, this.schema);
        yield [`${hostKey} route ${id}`, { label, settings: routeSettings(route, host, routes[index - 1]) }];
        yield [`${hostKey} filters ${id}`, { label, settings: own ?? inherited, inherited }];
      }
    }
  }
}

const chainSettings = (chain: Chain, manager: Manager | undefined): JsonObject => ({
  ...chain.node,
  filters: networkFiltersOf(chain).map(({ node }) =>
    manager && node.typed_config === manager.typedConfig
      ? { ...node, typed_config: without(manager.node, "http_filters", "route_config") }
      : node,
  ),
});
