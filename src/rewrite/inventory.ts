import type { Spot } from "../findings/redactor.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { qualifiedName } from "../kube/object.js";
import { stringAt, type JsonObject, type Path } from "../lib/json.js";
import { declaredSections, listenerServes, managerServes, type Section } from "../traffic/sections.js";
import { policyNamedBy, routeNamedBy } from "../traffic/table/owners.js";
import {
  chainsOf,
  hostPath,
  hostsOf,
  httpFiltersOf,
  listenerName,
  managersOf,
  networkFiltersOf,
} from "../traffic/walk.js";
import { routePath, routesOf, routeTableName, trafficListenerNames } from "../traffic/walk.js";
import type { Manager, VirtualHost } from "../traffic/walk.js";
import { addressOf } from "../xds/address.js";
import { isBuiltInName, parseClusterName, parseFilterName, parseRouteName, parseSectionName } from "../xds/names.js";
import { ownerOf, type Owner, type ResourceType } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import { backends, type Scope, type Selector } from "./merge/parse.js";
import type { Cluster } from "./trial.js";

export const inventoryKinds = ["listeners", "filters", "hosts", "routes", "clusters"] as const;

export type InventoryKind = (typeof inventoryKinds)[number];

/** Something that a patch can address. */
export interface Listed {
  readonly name: string;
  readonly spot: Spot;
  readonly node: JsonObject;
  readonly owner?: Owner;
  /** The owners of the further Gateway listeners that it serves. */
  readonly sharers?: readonly Owner[];
  /** The narrowest merge that reaches it. Absent where only a JSONPath does. */
  readonly merge?: { readonly scope: Scope; readonly select: Selector };
}

interface Site {
  readonly gateway: GatewayId;
  readonly config: Snapshot;
  readonly cluster: Cluster;
}

const spotIn = (type: ResourceType, name: string, { config }: Site, path: Path = []): Spot => ({
  type,
  name,
  address: addressOf(config.get(type, name), path),
});

/** With only a dump, the names and the virtual hosts tell which Gateway listeners there are. */
function sectionsOf(site: Site): Section[] {
  const declared = declaredSections(site.gateway, site.cluster);
  if (declared.length > 0) return declared;
  const owners = site.config
    .all("RouteConfiguration")
    .flatMap((table) => hostsOf(table).flatMap((host) => ownerOf(host) ?? []));
  const ids = [
    ...trafficListenerNames(site.config).filter((name) => parseSectionName(name) && !name.endsWith("-quic")),
    ...owners.map(({ namespace, name, sectionName }) => `${namespace}/${name}/${sectionName}`),
  ];
  return [...new Set(ids)].map((id) => ({ id }));
}

/** A listener of the target Gateway goes by its bare name. */
function selectorOf({ id }: Section, { gateway }: Site): Selector {
  const section = parseSectionName(id)?.section;
  return { listener: id === `${gateway}/${section}` ? section : id };
}

function ownerOfSection(section: Section | undefined): Owner | undefined {
  const parsed = section && parseSectionName(section.id);
  if (!parsed) return undefined;
  const { gateway, listenerSet } = parsed;
  return { kind: listenerSet ? "ListenerSet" : "Gateway", ...(listenerSet ?? gateway), sectionName: parsed.section };
}

const ownersOf = (sections: readonly Section[]): Owner[] => sections.flatMap((each) => ownerOfSection(each) ?? []);

const listenersIn = ({ config }: Site): JsonObject[] =>
  trafficListenerNames(config).map((name) => config.get("Listener", name) ?? {});

function listeners(site: Site): Listed[] {
  const sections = sectionsOf(site);
  return listenersIn(site).map((node) => {
    const name = listenerName(node);
    const [section, ...further] = sections.filter((each) => listenerServes(node, each, site.config));
    const merge = section && ({ scope: "listener", select: selectorOf(section, site) } as const);
    const [owner, sharers] = [ownerOfSection(section), ownersOf(further)];
    return { name, node, spot: spotIn("Listener", name, site), owner, sharers, merge };
  });
}

/** The network filters of each chain, and after a connection manager its HTTP filters. */
function filters(site: Site): Listed[] {
  const sections = sectionsOf(site);
  return listenersIn(site).flatMap((listener) => {
    const spot = (path: Path): Spot => spotIn("Listener", listenerName(listener), site, path);
    const managers = new Map(managersOf(listener).map((manager) => [manager.typedConfig, manager]));
    const ofManager = (name: string, manager: Manager): Listed[] => {
      const [section, ...further] = sections.filter((each) => managerServes(manager, each, site.config));
      const sharers = ownersOf(further);
      const [select, owner] = [section && selectorOf(section, site), ownerOfSection(section)];
      return [
        {
          name,
          node: manager.node,
          spot: spot(manager.path),
          owner,
          sharers,
          merge: select && { scope: "connectionManager", select },
        },
        ...httpFiltersOf(manager).map(({ node, path }): Listed => {
          const { name: filter = "" } = node;
          const merge = select && ({ scope: "httpFilter", select: { ...select, filter } } as const);
          const policy = policyNamedBy(parseFilterName(filter).instance);
          return {
            name: filter,
            node,
            spot: spot(path),
            owner: policy ?? owner,
            sharers: policy ? [] : sharers,
            merge,
          };
        }),
      ];
    };
    return chainsOf(listener).flatMap((chain) =>
      networkFiltersOf(chain).flatMap(({ node, path }) => {
        const [name = "", manager] = [node.name, managers.get(node.typed_config ?? {})];
        const owner = routeNamedBy(chain.node.name) ?? ownerOfSection({ id: chain.node.name ?? "" });
        return manager ? ofManager(name, manager) : [{ name, node, spot: spot(path), owner }];
      }),
    );
  });
}

function eachHost(
  site: Site,
  list: (table: string, host: VirtualHost, index: number, select: Selector) => Listed[],
): Listed[] {
  const sections = sectionsOf(site);
  const tables = new Set(
    listenersIn(site)
      .flatMap(managersOf)
      .flatMap((manager) => routeTableName(manager) ?? []),
  );
  return [...tables].flatMap((table) =>
    hostsOf(site.config.get("RouteConfiguration", table)).flatMap((host, index) => {
      const owner = ownerOf(host);
      const section = sections.find(({ id }) =>
        `/${id}`.endsWith(`/${owner?.namespace}/${owner?.name}/${owner?.sectionName}`),
      );
      return list(table, host, index, { ...(section && selectorOf(section, site)), hostname: host.domains?.[0] });
    }),
  );
}

const hosts = (site: Site): Listed[] =>
  eachHost(site, (table, node, index, select) => [
    {
      name: node.name ?? "",
      node,
      spot: spotIn("RouteConfiguration", table, site, hostPath(index)),
      owner: ownerOf(node),
      merge: { scope: "virtualHost", select },
    },
  ]);

/** A rule's name outlasts a change of order, and its index does not. */
const ruleOf = (owner: Owner, index: number): Selector => ({
  httpRoute: qualifiedName(owner.namespace, owner.name),
  rule: owner.sectionName ?? String(index),
});

const routes = (site: Site): Listed[] =>
  eachHost(site, (table, host, hostIndex, select) =>
    routesOf(host).map((node, index) => {
      const [name = "", owner] = [node.name, ownerOf(node) ?? routeNamedBy(node.name)];
      const rule = parseRouteName(name)?.rule;
      const merge =
        owner?.kind === "HTTPRoute" && rule !== undefined
          ? ({ scope: "route", select: { ...select, ...ruleOf(owner, rule) } } as const)
          : undefined;
      return { name, node, spot: spotIn("RouteConfiguration", table, site, routePath(hostIndex, index)), owner, merge };
    }),
  );

function clusterSelector(name: string, owner: Owner | undefined): Selector {
  const made = parseClusterName(name);
  if (made?.for === "rule" && owner?.kind === "HTTPRoute") return ruleOf(owner, made.rule);
  if (made?.for !== "policy") return { cluster: name };
  const backend = backends.find((known) => known.toLowerCase() === made.policy.feature);
  return backend ? { backend, policy: qualifiedName(made.policy.namespace, made.policy.name) } : { cluster: name };
}

const clusters = (site: Site): Listed[] =>
  site.config
    .names("Cluster")
    .filter((name) => !isBuiltInName(name))
    .sort()
    .map((name) => {
      const node = site.config.get("Cluster", name) ?? {};
      const owner = ownerOf(node) ?? routeNamedBy(stringAt(node, "name")) ?? policyNamedBy(name);
      const merge = { scope: "cluster", select: clusterSelector(name, owner) } as const;
      return { name, node, spot: spotIn("Cluster", name, site), owner, merge };
    });

const listers = { listeners, filters, hosts, routes, clusters };

/** Everything of one kind in a gateway's config, whoever owns it. */
export const inventoryOf = (kind: InventoryKind, site: Site): Listed[] => listers[kind](site);
