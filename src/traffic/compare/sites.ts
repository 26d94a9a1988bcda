import { canonicalText, objectAt, sharedEnds, stringsAt, without, type JsonObject } from "../../lib/json.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { entriesOnPort, selectChain } from "../request/chains.js";
import { hostNamed } from "../request/lookup.js";
import type { Request } from "../request/request.js";
import type { Entry } from "../table/types.js";
import { hostsOf, routeTableOf, type VirtualHost } from "../walk.js";
import { connectionTo, hostnameFor } from "./examples.js";

/** One of two configs that are compared. The entries need not be those of its own listeners. */
export interface Side {
  readonly config: Snapshot;
  readonly schema: Schema;
  readonly entries: readonly Entry[];
}

/** Where the requests for one name on one port arrive, on one side. */
export interface Arrival {
  readonly entry?: Entry;
  readonly table?: JsonObject;
  readonly host?: VirtualHost;
}

/** A name on a port. Names of listeners, chains and hosts play no part, so renaming them moves nothing. */
export interface Site {
  /** A hostname, or a pattern such as `*.example.com` or `*`. */
  readonly name: string;
  readonly request: Request;
  readonly before: Arrival;
  readonly after: Arrival;
}

/** By what a connection must be like to get there. */
function byConnection(entries: readonly Entry[]): Map<string, { entry: Entry; serverName: string }> {
  return new Map(
    entries.flatMap((entry) => {
      const { transport, port, chain, serverNames } = entry;
      const match =
        chain && !chain.isDefault && without(objectAt(chain.node, "filter_chain_match") ?? {}, "server_names");
      const key = `${transport} ${port} ${match && canonicalText(match)}`;
      return (serverNames.length > 0 ? serverNames : ["*"]).map(
        (serverName) => [`${key} ${serverName}`, { entry, serverName }] as const,
      );
    }),
  );
}

const covers = (pattern: string, name: string): boolean =>
  pattern === name || (pattern.startsWith("*") && name.endsWith(pattern.slice(1)));

const byDomain = (hosts: readonly VirtualHost[]): Map<string, VirtualHost> =>
  new Map(hosts.flatMap((host) => stringsAt(host, "domains").map((domain) => [domain, host] as const)));

const tableAt = (entry: Entry | undefined, { config }: Side): JsonObject | undefined =>
  entry?.manager && routeTableOf(entry.manager, config);

/** Whether routes that two sides share are the same for the reader, given these entries and tables. */
export type Alike = (before: Arrival, after: Arrival) => boolean;

function* sitesAt(old: Arrival, now: Arrival, serverName: string, isOneChain: boolean, alike: Alike): Generator<Site> {
  const entry = now.entry ?? old.entry;
  if (!entry) return;
  const siteOf = (name: string, before?: VirtualHost, after?: VirtualHost): Site => {
    const request = connectionTo(entry, hostnameFor(name));
    const at = ({ entry, table }: Arrival, host: VirtualHost | undefined): Arrival => ({
      entry,
      table,
      host: host ?? (table && hostNamed(table, request.hostname)),
    });
    return { name, request, before: at(old, before), after: at(now, after) };
  };
  if (!old.table && !now.table) yield siteOf(serverName);
  const [was, is] = [hostsOf(old.table), hostsOf(now.table)];
  const { start, tail } = alike(old, now) ? sharedEnds(was, is) : { start: 0, tail: 0 };
  const [before, after] = [byDomain(was.slice(start, was.length - tail)), byDomain(is.slice(start, is.length - tail))];
  const domains = new Set([...after.keys(), ...before.keys()]);
  for (const domain of domains) {
    if (covers(serverName, domain)) yield siteOf(domain, before.get(domain), after.get(domain));
    // A client may ask for another host than the server that it named.
    else if (isOneChain && !covers(domain, serverName)) {
      const site = siteOf(domain, before.get(domain), after.get(domain));
      const headers = [["host", site.request.hostname] as const];
      yield { ...site, request: { ...site.request, hostname: hostnameFor(serverName), headers } };
    }
  }
  if (!domains.has(serverName) && [...domains].some((domain) => covers(domain, serverName))) yield siteOf(serverName);
}

/** The sites at which two sides may differ. */
export function* sitesBetween(before: Side, after: Side, alike: Alike): Generator<Site> {
  const [was, is] = [byConnection(before.entries), byConnection(after.entries)];
  for (const [key, { entry, serverName }] of new Map([...was, ...is])) {
    const arrive = (side: Side, own: Entry | undefined): Arrival => {
      const request = connectionTo(entry, hostnameFor(serverName));
      const selection = own ? { entry: own } : selectChain(entriesOnPort(side.entries, request), request);
      const found = "entry" in selection ? selection.entry : undefined;
      return { entry: found, table: tableAt(found, side) };
    };
    const [old, now] = [arrive(before, was.get(key)?.entry), arrive(after, is.get(key)?.entry)];
    yield* sitesAt(old, now, serverName, was.has(key) && is.has(key), alike);
  }
}
