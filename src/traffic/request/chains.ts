import ipaddr from "ipaddr.js";
import { numberAt, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { payloadType } from "../../xds/payload.js";
import { bindsPort } from "../sections.js";
import type { Entry } from "../table/types.js";
import { boundPort } from "../walk.js";
import { usesTls, type Request } from "./request.js";

export type Selection = { readonly entry: Entry } | { readonly closed: string } | { readonly unknown: string };

/** Those on the request's port. A listener that binds the very port comes before one that binds 10000 more. */
export function entriesOnPort(entries: readonly Entry[], { scheme, port, http3 }: Request): Entry[] {
  const transport = scheme === "udp" || http3 ? "udp" : "tcp";
  const bound = entries.filter((entry) => entry.transport === transport && bindsPort(entry.settings, port));
  const exact = bound.filter(({ settings }) => boundPort(settings) === port);
  return exact.length > 0 ? exact : bound;
}

const matchOf = (entry: Entry): JsonObject => objectAt(entry.chain?.node, "filter_chain_match") ?? {};

/** Those with the first of `wanted` that any has, or else those that ask for none. */
function narrow(entries: Entry[], wanted: readonly string[], asked: (match: JsonObject) => readonly string[]): Entry[] {
  for (const value of wanted) {
    const having = entries.filter((entry) => asked(matchOf(entry)).includes(value));
    if (having.length > 0) return having;
  }
  return entries.filter((entry) => asked(matchOf(entry)).length === 0);
}

/** The name, and then each wildcard that covers it, the longest first. */
const namesCovering = (name: string): string[] => [
  name,
  ...[...name.matchAll(/(?<=.)\./g)].map(({ index }) => `*${name.slice(index)}`),
];

const asksFor = (entries: readonly Entry[], ...fields: string[]): boolean =>
  entries.some((entry) => fields.some((field) => field in matchOf(entry)));

/**
 * FilterChainManagerImpl::findFilterChain: each criterion in turn keeps the most specific chains, and Envoy never goes
 * back to a less specific one. `entries` are those of one listener.
 */
export function selectChain(entries: readonly Entry[], request: Request): Selection {
  const [first] = entries;
  if (!first) return { closed: `nothing listens on ${request.scheme === "udp" ? "UDP " : ""}port ${request.port}` };
  const { settings, listener } = first;
  if (entries.some((entry) => entry.listener !== listener))
    return { unknown: "several listeners share the port, and the address decides between them" };
  if (!first.chain) return { entry: first };
  if (settings.filter_chain_matcher) return { unknown: "a filter_chain_matcher chooses the filter chain" };

  const inspects = objectsAt(settings, "listener_filters").some((filter) =>
    payloadType(filter.typed_config).endsWith(".TlsInspector"),
  );
  const seesTls = usesTls(request) && (inspects || first.transport === "udp");
  const hasName = seesTls && !ipaddr.isValid(request.hostname.replace(/^\[|\]$/g, ""));
  const alpn = request.alpn ?? (request.http3 ? ["h3"] : request.scheme === "https" ? ["h2", "http/1.1"] : []);
  const byAddress = { unknown: "the addresses of the connection choose the filter chain" };

  let left = entries.filter(({ chain }) => !chain?.isDefault);
  left = narrow(left, [String(boundPort(settings))], (match) =>
    match.destination_port === undefined ? [] : [String(numberAt(match, "destination_port"))],
  );
  if (asksFor(left, "prefix_ranges")) return byAddress;
  left = narrow(left, hasName ? namesCovering(request.hostname.toLowerCase()) : [], (match) =>
    stringsAt(match, "server_names").map((name) => name.toLowerCase()),
  );
  left = narrow(left, [request.http3 ? "quic" : seesTls ? "tls" : "raw_buffer"], (match) =>
    [stringAt(match, "transport_protocol") ?? []].flat(),
  );
  left = narrow(left, seesTls ? alpn : [], (match) => stringsAt(match, "application_protocols"));
  if (asksFor(left, "direct_source_prefix_ranges", "source_type", "source_prefix_ranges", "source_ports"))
    return byAddress;
  const entry = left[0] ?? entries.find(({ chain }) => chain?.isDefault);
  return entry ? { entry } : { closed: "no filter chain of the listener matches the connection" };
}
