import { equal, type JsonObject } from "../../../lib/json.js";
import { share } from "../../../lib/share.js";
import { resourceTypes, type ResourceType } from "../../../xds/resource.js";
import { Snapshot } from "../../../xds/snapshot.js";
import { Inseparable, type Entry, type Layout, type VirtualHost } from "./layout.js";

/** `base`, with the routes, clusters and endpoints of these prefixes as they are in `united`. */
export function compose(base: Layout, united: Layout, prefixes: ReadonlySet<string>): Snapshot {
  let { config } = base;
  for (const [name, hosts] of base.tables) {
    const old = config.get("RouteConfiguration", name);
    const { virtual_hosts: _hosts, ...shell } = old ?? {};
    const nodes = composeHosts(hosts, united.tables.get(name) ?? [], prefixes);
    const table = share<JsonObject>(nodes.length > 0 ? { ...shell, virtual_hosts: nodes } : shell, old);
    if (table !== old) config = config.replace("RouteConfiguration", name, table);
  }
  for (const prefix of prefixes) {
    for (const { type, name } of base.owned.get(prefix) ?? [])
      if (!united.config.get(type, name)) config = without(config, type, name);
    for (const { type, name, resource } of united.owned.get(prefix) ?? [])
      if (!equal(resource, config.get(type, name))) config = config.replace(type, name, resource);
  }
  return config;
}

/** Envoy Gateway lists the hosts of each listener by their first route, and those of one route by name. */
function composeHosts(
  base: readonly VirtualHost[],
  united: readonly VirtualHost[],
  prefixes: ReadonlySet<string>,
): JsonObject[] {
  const isProposed = ({ prefix }: Entry): boolean => prefixes.has(prefix);
  const idOf = ({ section, domain }: VirtualHost): string => `${section} ${domain}`;
  const changed = new Map<string, VirtualHost>();
  const kept: VirtualHost[] = [];
  for (const host of base) {
    if (!host.entries.some(isProposed)) kept.push(host);
    else changed.set(idOf(host), { ...host, entries: host.entries.filter((entry) => !isProposed(entry)) });
  }
  for (const host of united.filter(({ entries }) => entries.some(isProposed))) {
    const index = kept.findIndex(({ section, domain }) => domain === host.domain && section === host.section);
    const stored = index < 0 ? changed.get(idOf(host)) : kept.splice(index, 1)[0];
    const entries = [...(stored?.entries ?? []), ...host.entries.filter(isProposed)];
    changed.set(idOf(host), { ...host, entries: entries.sort((a, b) => a.rank - b.rank) });
  }
  const rebuilt = [...changed.values()]
    .filter(({ entries }) => entries.length > 0)
    .map((host) => ({ ...host, node: { ...host.node, routes: host.entries.map(({ route }) => route) } }));

  const sections = sectionOrder(base, united);
  const place = ({ section }: VirtualHost): number => sections.indexOf(section);
  const rank = ({ entries }: VirtualHost): number => entries[0]?.rank ?? 0;
  return [...kept, ...rebuilt]
    .sort((a, b) => place(a) - place(b) || rank(a) - rank(b) || (a.domain < b.domain ? -1 : 1))
    .map(({ node }) => node);
}

/** A listener without routes does not show in its table. */
function sectionOrder(base: readonly VirtualHost[], united: readonly VirtualHost[]): string[] {
  const sectionsOf = (hosts: readonly VirtualHost[]): string[] => [...new Set(hosts.map(({ section }) => section))];
  const [before, after] = [sectionsOf(base), sectionsOf(united)];
  if (before.every((section) => after.includes(section))) return after;
  if (after.every((section) => before.includes(section))) return before;
  throw new Inseparable("the order of the listeners is not known");
}

function without(config: Snapshot, type: ResourceType, name: string): Snapshot {
  const gone = config.get(type, name);
  return Snapshot.of(
    Object.fromEntries(resourceTypes.map((each) => [each, config.all(each).filter((resource) => resource !== gone)])),
  );
}
